const PAGE_ITEMS = 256;

interface Page<T> {
  readonly items: (T | undefined)[];
  count: number;
}

/**
 * Holds items under numbers that rise, until each is deleted. A Map that turns over this fast makes V8 move most items
 * to its old generation, since the tables that it discards still point to them.
 */
export class InHand<T> {
  private readonly pages = new Map<number, Page<T>>();

  set(number: number, item: T): void {
    const pageNumber = Math.floor(number / PAGE_ITEMS);
    let page = this.pages.get(pageNumber);
    if (!page) {
      page = { items: new Array(PAGE_ITEMS), count: 0 };
      this.pages.set(pageNumber, page);
    }
    page.items[number % PAGE_ITEMS] = item;
    page.count++;
  }

  get(number: number): T | undefined {
    return this.pages.get(Math.floor(number / PAGE_ITEMS))?.items[number % PAGE_ITEMS];
  }

  delete(number: number): void {
    const pageNumber = Math.floor(number / PAGE_ITEMS);
    const page = this.pages.get(pageNumber);
    if (page?.items[number % PAGE_ITEMS] === undefined) return;
    page.items[number % PAGE_ITEMS] = undefined;
    if (--page.count === 0) this.pages.delete(pageNumber);
  }
}
