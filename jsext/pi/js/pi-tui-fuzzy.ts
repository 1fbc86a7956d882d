// Matching a query's characters in order, with anything between them. A lower score is a better match.

/** Scores the earliest match from an offset on, or gives Infinity. Runs and the starts of words gain; gaps and lateness cost. */
function scoreFrom(query: string, text: string, offset: number): number {
  let [score, run, previous] = [0, 0, -1];
  for (const character of query) {
    const at = text.indexOf(character, Math.max(offset, previous + 1));
    if (at < 0) return Infinity;
    const gap = at - previous - 1;
    run = gap === 0 ? run + 1 : 0;
    score += previous < 0 || gap === 0 ? -5 * run : 2 * gap;
    if (at === 0 || /[\s_./:-]/.test(text[at - 1])) score -= 10;
    score += at * 0.1;
    previous = at;
  }
  return score;
}

/** Also tries each place where the query's first word stands whole. */
function bestScore(query: string, text: string): number {
  if (query === "") return 0;
  const word = /^([a-z]{2,}|\d{2,})/.exec(query)?.[0] ?? query;
  let best = Infinity;
  for (let at = 0; at >= 0; at = text.indexOf(word, at + 1)) best = Math.min(best, scoreFrom(query, text, at));
  return query === text ? best - 100 : best;
}

/** "4o" also finds "o4", at a small cost. */
export function fuzzyMatch(query: string, text: string): { matches: boolean; score: number } {
  const [wanted, within] = [query.toLowerCase(), text.toLowerCase()];
  const turned = wanted.replace(/^([a-z]+)(\d+)$|^(\d+)([a-z]+)$/, "$2$1$4$3");
  const score = Math.min(bestScore(wanted, within), turned === wanted ? Infinity : bestScore(turned, within) + 5);
  return score === Infinity ? { matches: false, score: 0 } : { matches: true, score };
}

/** Keeps the items that match every word of the query, best first. */
export function fuzzyFilter<Item>(
  items: Item[],
  query: string,
  textOf: (item: Item) => string,
  penaltyOf?: (item: Item) => number,
): Item[] {
  const words = query.match(/[^\s/]+/g);
  if (!words) return items;
  return items
    .map((item) => ({ item, found: words.map((word) => fuzzyMatch(word, textOf(item))) }))
    .filter(({ found }) => found.every(({ matches }) => matches))
    .map(({ item, found }) => ({ item, rank: found.reduce((sum, { score }) => sum + score, penaltyOf?.(item) ?? 0) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}
