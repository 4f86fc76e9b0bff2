/** How many entries a background job handles before it lets requests in: a millisecond or two's worth. */
export const SLICE_WORK = 256;
