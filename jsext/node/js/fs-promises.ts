import { type Mode, type PathLike, runLater, type Steps, toBytes, toOptions } from "./fs-calls.ts";
import { FileHandle } from "./fs-handle.ts";
import { constants, type Data, type FileOptions, type Operation, operations, systemRealpath } from "./fs-operations.ts";
import { changes } from "./fs-watch.ts";

type Operations = typeof operations;
export type ResultOf<Name extends keyof Operations> =
  ReturnType<Operations[Name]> extends Steps<infer Result> ? Result : never;
type File = PathLike | { fd: number };
type Source = Data | Iterable<Data> | AsyncIterable<Data>;

const ON_PATHS = [
  "access",
  "chmod",
  "chown",
  "copyFile",
  "cp",
  "lchown",
  "link",
  "lstat",
  "lutimes",
  "mkdir",
  "mkdtemp",
  "opendir",
  "readdir",
  "readlink",
  "rename",
  "rm",
  "rmdir",
  "stat",
  "statfs",
  "symlink",
  "truncate",
  "unlink",
  "utimes",
] as const;

const promised =
  (operation: Operation) =>
  async (...args: unknown[]) =>
    runLater(operation(...(args as never[])));

const unwrap = (file: File) => ((file as { fd?: number })?.fd ?? file) as PathLike | number;

/** Makes writeFile or appendFile, which here also take a stream or any other iterable. */
function writing(defaultFlag: string) {
  return async (file: File, data: Source, given?: FileOptions | string | null): Promise<void> => {
    const options = { ...toOptions(given) };
    options.flag ??= defaultFlag;
    const target = unwrap(file);
    const iterable =
      typeof data === "object" && data !== null && (Symbol.iterator in data || Symbol.asyncIterator in data);
    if (!iterable || ArrayBuffer.isView(data)) return runLater(operations.writeFile(target, data as Data, options));
    const fd =
      typeof target === "number" ? target : await runLater(operations.open(target, options.flag, options.mode));
    try {
      for await (const chunk of data)
        await runLater(operations.writeFile(fd, toBytes(chunk, options.encoding), options));
    } finally {
      if (fd !== target) await runLater(operations.close(fd));
    }
  };
}

const onPaths = Object.fromEntries(ON_PATHS.map((name) => [name, promised(operations[name])])) as {
  [Name in (typeof ON_PATHS)[number]]: (...args: Parameters<Operations[Name]>) => Promise<ResultOf<Name>>;
};

export default {
  ...onPaths,
  constants,
  realpath: promised(systemRealpath) as (path: PathLike) => Promise<string>,
  writeFile: writing("w"),
  appendFile: writing("a"),
  readFile: async (file: File, options?: FileOptions | string | null) =>
    runLater(operations.readFile(unwrap(file), options)),
  open: async (path: PathLike, flags?: string | number, mode?: Mode): Promise<FileHandle> =>
    new FileHandle(await runLater(operations.open(path, flags, mode))),
  watch: (...args: Parameters<typeof changes>) => changes(...args),
};
