import { MockTracker } from "./mock.ts";
import { hookOf, type Options, scope } from "./suite.ts";

function declarer(group: boolean) {
  const using =
    (forced?: Options) =>
    (...args: unknown[]) =>
      scope.current.add(group, args, forced);
  // As in Node without --test-only, "only" changes nothing.
  return Object.assign(using(), { skip: using({ skip: true }), todo: using({ todo: true }), only: using() });
}

const test = declarer(false);
const describe = declarer(true);

export default Object.assign(test, {
  test,
  it: test,
  describe,
  suite: describe,
  before: hookOf("before", () => scope.current),
  after: hookOf("after", () => scope.current),
  beforeEach: hookOf("beforeEach", () => scope.current),
  afterEach: hookOf("afterEach", () => scope.current),
  mock: new MockTracker(),
});
