// Just enough of the zip format for a function that is one source file.
const LOCAL_HEADER = 0x04034b50;
const DIRECTORY_ENTRY = 0x02014b50;
const DIRECTORY_END = 0x06054b50;
const DEFLATE = 8;
const UTF8_NAMES = 0x800;

const through = async (bytes: BlobPart, filter: CompressionStream | DecompressionStream) =>
  new Uint8Array(await new Response(new Blob([bytes]).stream().pipeThrough(filter)).arrayBuffer());
const u16 = (...numbers: number[]) => numbers.flatMap((n) => [n & 255, (n >>> 8) & 255]);
const u32 = (...numbers: number[]) => numbers.flatMap((n) => u16(n, n >>> 16));

export interface SourceFile {
  name: string;
  text: string;
}

export async function zip({ name, text }: SourceFile): Promise<Uint8Array> {
  // A gzip stream is a 10-byte header, deflated data, and the checksum and size that a zip needs too.
  const gzip = await through(text, new CompressionStream("gzip"));
  const [data, checksum, size] = [gzip.subarray(10, -8), gzip.subarray(-8, -4), gzip.subarray(-4)];
  const path = new TextEncoder().encode(name);
  const [version, midnight, newYear1980, unix, readable] = [20, 0, 0x21, 3 << 8, 0o100644 << 16];
  const facts = [
    ...u16(version, UTF8_NAMES, DEFLATE, midnight, newYear1980),
    ...[...checksum, ...u32(data.length), ...size, ...u16(path.length, 0)],
  ];
  const file = [...u32(LOCAL_HEADER), ...facts, ...path, ...data];
  const entry = [
    ...u32(DIRECTORY_ENTRY),
    ...u16(unix | version),
    ...facts,
    ...u16(0, 0, 0),
    ...u32(readable, 0),
    ...path,
  ];
  const end = [...u32(DIRECTORY_END), ...u16(0, 0, 1, 1), ...u32(entry.length, file.length), ...u16(0)];
  return Uint8Array.from([...file, ...entry, ...end]);
}

/** The zip's only file; undefined if it has several, or is too unusual to edit in a page. */
export async function unzipOnlyFile(bytes: Uint8Array<ArrayBuffer>): Promise<SourceFile | undefined> {
  const view = new DataView(bytes.buffer);
  const [short, long] = [(at: number) => view.getUint16(at, true), (at: number) => view.getUint32(at, true)];
  const end = bytes.length - 22;
  if (end < 0 || long(end) !== DIRECTORY_END || short(end + 10) !== 1) return undefined;
  try {
    const entry = long(end + 16);
    const file = long(entry + 42);
    const start = file + 30 + short(file + 26) + short(file + 28);
    const data = bytes.subarray(start, start + long(entry + 20));
    if (long(entry + 24) > 2 ** 20) return undefined;
    const content = short(entry + 10) === DEFLATE ? await through(data, new DecompressionStream("deflate-raw")) : data;
    const strict = new TextDecoder("utf-8", { fatal: true });
    return {
      name: strict.decode(bytes.subarray(entry + 46, entry + 46 + short(entry + 28))),
      text: strict.decode(content),
    };
  } catch {
    return undefined;
  }
}
