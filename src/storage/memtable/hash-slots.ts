/** Few enough that V8 keeps the array on its heap, which makes an unused table cheap. */
const FIRST_SLOTS = 8;
/** Allocating costs more than rehashing, so a small table grows to this size in two steps. It suits most batches. */
const USUAL_SLOTS = 2048;
const SECOND_SLOTS = 64;
/**
 * At this size the table splits into parts that grow separately: rehashing a million slots at once would
 * stall requests.
 */
const SPLIT_SLOTS = 32_768;
const PARTS = 64;
/** A hash has thirty bits. The highest six choose the part. */
const PART_SHIFT = 24;

/** The slots of the last table of the usual size that was released. */
let spare: Int32Array | undefined;

/**
 * The slots of an open-addressed hash table. Each is a pair of a hash, which is odd, and a key's offset. At
 * most two thirds of the slots are in use.
 */
export class HashSlots {
  sizeBytes = 8 * FIRST_SLOTS;
  private parts: Int32Array[] = [new Int32Array(2 * FIRST_SLOTS)];
  private usedSlots = [0];

  /** Returns the part that holds the hash. Probe it with `firstSlot` and `nextSlot`, until a hash of 0. */
  partFor(hash: number): Int32Array {
    return this.parts[this.partNumber(hash)] as Int32Array;
  }

  /** Adds a slot for a key that must not be in the table yet. */
  add(hash: number, offset: number): void {
    const number = this.partNumber(hash);
    const part = this.parts[number] as Int32Array;
    insert(part, hash, offset);
    if (3 * ++(this.usedSlots[number] as number) <= part.length) return;
    if (this.parts.length === 1 && part.length >= 2 * SPLIT_SLOTS) this.split(part);
    else this.grow(number, part);
  }

  /** The slot must be in the table. */
  remove(hash: number, offset: number): void {
    const number = this.partNumber(hash);
    const part = this.parts[number] as Int32Array;
    const mask = part.length - 2;
    let gap = firstSlot(part, hash);
    while (part[gap + 1] !== offset) gap = nextSlot(part, gap);
    // A later slot moves into the gap if a search for it would have to pass there.
    for (let slot = nextSlot(part, gap); part[slot] !== 0; slot = nextSlot(part, slot)) {
      if (((slot - firstSlot(part, part[slot] as number)) & mask) < ((slot - gap) & mask)) continue;
      part[gap] = part[slot] as number;
      part[gap + 1] = part[slot + 1] as number;
      gap = slot;
    }
    part[gap] = 0;
    (this.usedSlots[number] as number)--;
  }

  /** Gives the slots' memory to another table. Nobody may use them afterwards. */
  release(): void {
    const last = this.parts.pop();
    if (last?.length === 2 * USUAL_SLOTS) spare = last;
    this.parts = [];
  }

  private partNumber(hash: number): number {
    return (hash >>> PART_SHIFT) & (this.parts.length - 1);
  }

  private grow(number: number, old: Int32Array): void {
    const part = emptyPart(slotsAfter(old.length / 2));
    for (let slot = 0; slot < old.length; slot += 2) {
      if (old[slot] !== 0) insert(part, old[slot] as number, old[slot + 1] as number);
    }
    this.parts[number] = part;
    this.sizeBytes += part.byteLength - old.byteLength;
  }

  private split(old: Int32Array): void {
    this.parts = Array.from({ length: PARTS }, () => new Int32Array((2 * old.length) / PARTS));
    this.usedSlots = new Array<number>(PARTS).fill(0);
    this.sizeBytes *= 2;
    for (let slot = 0; slot < old.length; slot += 2) {
      if (old[slot] !== 0) this.add(old[slot] as number, old[slot + 1] as number);
    }
  }
}

export function firstSlot(part: Int32Array, hash: number): number {
  return hash & (part.length - 2);
}

export function nextSlot(part: Int32Array, slot: number): number {
  return (slot + 2) & (part.length - 2);
}

/** Returns the first slot with this hash, or else the empty one at which a search for it ends. */
export function slotOf(part: Int32Array, hash: number): number {
  let slot = firstSlot(part, hash);
  while (part[slot] !== 0 && part[slot] !== hash) slot = nextSlot(part, slot);
  return slot;
}

function slotsAfter(slots: number): number {
  return slots < SECOND_SLOTS ? SECOND_SLOTS : Math.max(USUAL_SLOTS, 2 * slots);
}

function emptyPart(slots: number): Int32Array {
  if (slots !== USUAL_SLOTS || !spare) return new Int32Array(2 * slots);
  const part = spare.fill(0);
  spare = undefined;
  return part;
}

function insert(part: Int32Array, hash: number, offset: number): void {
  let slot = firstSlot(part, hash);
  while (part[slot] !== 0) slot = nextSlot(part, slot);
  part[slot] = hash;
  part[slot + 1] = offset;
}
