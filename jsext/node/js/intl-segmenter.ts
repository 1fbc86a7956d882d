import { type Locales, Localized, oneOf } from "./intl-locale.ts";

declare const native: { ends(text: string, granularity: string): number[] };

type Segment = { segment: string; index: number; input: string; isWordLike?: boolean };

const WORD_LIKE = /[\p{L}\p{Nd}]/u;

export class Segmenter extends Localized {
  static override known = /./;
  readonly #granularity: string;

  constructor(locales?: Locales, options?: { granularity?: string }) {
    super(locales);
    this.#granularity = oneOf("granularity", options?.granularity, "grapheme", "word", "sentence") ?? "grapheme";
  }

  segment(text: string): Iterable<Segment> & { containing(index?: number): Segment | undefined } {
    const input = `${text}`;
    const ends = native.ends(input, this.#granularity);
    const at = (i: number): Segment => {
      const index = ends[i - 1] ?? 0;
      const found: Segment = { segment: input.slice(index, ends[i]), index, input };
      if (this.#granularity === "word") found.isWordLike = WORD_LIKE.test(found.segment);
      return found;
    };
    return {
      *[Symbol.iterator]() {
        for (let i = 0; i < ends.length; i++) yield at(i);
      },
      containing: (index = 0) =>
        index >= 0 && index < input.length ? at(ends.findIndex((end) => end > index)) : undefined,
    };
  }

  override resolvedOptions(): object {
    return { locale: this.locale, granularity: this.#granularity };
  }
}
