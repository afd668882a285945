// Files for the user to save.

const bytesOf = (url) => Uint8Array.from(atob(url.slice(url.indexOf(",") + 1)), (letter) => letter.charCodeAt(0));
const isPicture = ([key, value]) => key !== "source" && typeof value === "string" && value.startsWith("data:image/");

// Each picture of the rows, and the rows themselves, under names that start with the input's.
function resultFiles(rows, stem) {
  const pictures = Object.entries(rows[0]).filter(isPicture), names = {}, files = [];
  for (const [key, url] of pictures.filter(([key]) => key !== "before")) {
    names[key] = `${stem}_${key === "image" ? "enhanced" : key}.${url.startsWith("data:image/png") ? "png" : "jpg"}`;
    files.push([names[key], bytesOf(url)]);
  }
  const lines = [{ ...rows[0], ...names, before: undefined }, ...rows.slice(1)].map((row) => JSON.stringify(row) + "\n");
  return [...files, [`${stem}_results.jsonl`, lines.join("")]];
}

// Generated items, each with its `name`, `width` and `height`, as a data set in YOLO's layout.
function dataSetFiles(items, classes) {
  const line = ({ width, height }, { label, xyxy: [left, top, right, bottom] }) => {
    const shares = [(left + right) / 2 / width, (top + bottom) / 2 / height, (right - left) / width, (bottom - top) / height];
    return `${classes.indexOf(label)} ${shares.map((share) => share.toFixed(6)).join(" ")}\n`;
  };
  const quoted = (name) => /^[\p{L}_ -]+$/u.test(name) ? name : `"${name}"`;  // Or it could pass for more than a name.
  return [
    ["classes.txt", classes.map((name) => `${quoted(name)}\n`).join("")],
    ...items.flatMap((item) => [
      [`images/${item.name}.png`, bytesOf(item.image)],
      [`labels/${item.name}.txt`, item.boxes.map((box) => line(item, box)).join("")],
    ]),
  ];
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

// An uncompressed ZIP archive of [name, bytes or text] pairs. The names are ASCII.
function zip(files) {
  const pack = (...fields) => Uint8Array.from(fields.flatMap(([size, value]) => Array.from({ length: size }, (_, n) => value >>> 8 * n)));
  const bodies = [], directory = [], newYear1980 = 0x21;
  let offset = 0;
  for (const [name, content] of files) {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    const crc = ~bytes.reduce((sum, byte) => CRC_TABLE[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
    const shared = pack([2, 20], [2, 0], [2, 0], [2, 0], [2, newYear1980], [4, crc], [4, bytes.length], [4, bytes.length], [2, name.length], [2, 0]);
    bodies.push("PK\x03\x04", shared, name, bytes);
    directory.push("PK\x01\x02", pack([2, 20]), shared, pack([2, 0], [2, 0], [2, 0], [4, 0], [4, offset]), name);
    offset += 4 + shared.length + name.length + bytes.length;
  }
  const end = pack([4, 0], [2, files.length], [2, files.length], [4, new Blob(directory).size], [4, offset], [2, 0]);
  return new Blob([...bodies, ...directory, "PK\x05\x06", end]);
}
