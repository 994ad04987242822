// Joins files into one tar Blob, without reading them, so that a folder of picks is one upload.

const BLOCK = 512;
const encoder = new TextEncoder();

function header(size, type) {
  const block = new Uint8Array(BLOCK);
  const write = (offset, text) => block.set(encoder.encode(text), offset);
  write(0, "file");
  write(100, "0000644");
  write(124, size.toString(8).padStart(11, "0"));
  write(148, " ".repeat(8));
  write(156, type);
  write(257, "ustar  ");
  write(148, `${block.reduce((sum, byte) => sum + byte).toString(8).padStart(6, "0")}\0`);
  return block;
}

const member = (blob, type) => [header(blob.size, type), blob, new Uint8Array(-blob.size & (BLOCK - 1))];

/** Each path goes in a GNU long-name record, which holds any length. */
export function tar(files) {
  const members = files.flatMap(({ path, file }) => [...member(new Blob([`${path}\0`]), "L"), ...member(file, "0")]);
  return new Blob([...members, new Uint8Array(2 * BLOCK)]);
}
