/** A queue whose shift takes constant time, where that of goja's arrays moves every element. */
export class Fifo<T> {
  #items: (T | undefined)[] = [];
  #head = 0;

  get length(): number {
    return this.#items.length - this.#head;
  }

  get first(): T {
    return this.#items[this.#head] as T;
  }

  set first(item: T) {
    this.#items[this.#head] = item;
  }

  /** Returns the new length. */
  push(item: T): number {
    return this.#items.push(item) - this.#head;
  }

  /** Returns the new length. Many items cost a copy of the queue. */
  pushAll(items: T[]): number {
    if (items.length === 1) return this.push(items[0]);
    [this.#items, this.#head] = [this.drain().concat(items), 0];
    return this.#items.length;
  }

  unshift(item: T): void {
    if (this.#head > 0) this.#items[--this.#head] = item;
    else this.#items.unshift(item);
  }

  /** The queue must not be empty. */
  shift(): T {
    const item = this.#items[this.#head] as T;
    this.#items[this.#head++] = undefined;
    if (this.#head > 64 && this.#head * 2 > this.#items.length)
      [this.#items, this.#head] = [this.#items.slice(this.#head), 0];
    return item;
  }

  /** Removes and returns everything. */
  drain(): T[] {
    return this.#items.splice(this.#head) as T[];
  }
}
