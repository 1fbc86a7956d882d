/** An extension's standard streams are the session's log. */
export function isatty(_fd: number): boolean {
  return false;
}
