// How the page writes rates, and what it puts in an empty cell.

export const NOTHING = '–';

const signed = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, signDisplay: 'exceptZero' });
const rough = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function showRate(value: number, sign: 'signed' | 'unsigned'): string {
  return value === 0 ? NOTHING : (sign === 'signed' ? signed : rough).format(value);
}
