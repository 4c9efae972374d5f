// The rows that `sheets.py` packed, and the ways to choose among them.

const unpacked = new Map();

export const listings = new Map(
  [...document.querySelectorAll("[data-listing]")].map((holder) => [
    holder.dataset.listing,
    holder,
  ]),
);

export function sheetOf(holder) {
  if (!unpacked.has(holder)) unpacked.set(holder, unpack(holder.dataset.rows));
  return unpacked.get(holder);
}

async function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = binary.charCodeAt(place);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const sheet = await new Response(stream).json();
  for (const column of sheet.columns) {
    column.labels ??= (await sheetOf(listings.get("modules"))).columns[0].labels;
  }
  return sheet;
}

export function labelAt(column, row) {
  return column.labels[column.indices[row]];
}

// What addresses the view that a label leads to.
export function idOf(column, index) {
  return column.ids?.[index] ?? column.labels[index];
}

export function allRows(sheet) {
  return Array.from({ length: sheet.size }, (_, row) => row);
}

// The rows in which one of the columns passes. Each distinct label is tested once.
export function having(rows, columns, passes) {
  const hits = columns.map((column) => column.labels.map((_, index) => passes(column, index)));
  return rows.filter((row) => columns.some((column, place) => hits[place][column.indices[row]]));
}

export function containing(sheet, rows, query) {
  const texts = sheet.columns.filter((column) => column.kind !== "number");
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const has = (word) => (column, index) => column.labels[index].toLowerCase().includes(word);
  return words.reduce((left, word) => having(left, texts, has(word)), rows);
}

// Labels are stored in order, so indices compare as they do. Unknown values stay last.
export function sorted(rows, { indices }, sign) {
  const isUnknown = (row) => indices[row] === null;
  return rows.toSorted((a, b) => isUnknown(a) - isUnknown(b) || sign * (indices[a] - indices[b]));
}
