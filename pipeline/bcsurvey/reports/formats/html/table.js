// A table that sorts and filters all of its rows, and shows a page of them.

import { address, count, element, link, remember } from "./dom.js";
import { containing, having, idOf, labelAt, listings, sorted } from "./sheets.js";

const MORE_ROWS = 100;
const FEW_ROWS = 5;
const MOST_CHOICES = 40;

// `key` names its settings in the address. Of the sheet, only `rows` and `columns` are shown.
export function table(sheet, { key, rows, columns = sheet.columns, first = 10 }) {
  const setting = (name) => address().get(`${key}.${name}`) ?? "";
  const inRow = columns.filter((column) => column.kind !== "prose" || column === columns[0]);
  const below = columns.filter((column) => !inRow.includes(column));
  const choosable = columns.filter(isChoosable);
  const headings = inRow.map((column) => heading(column, () => sortBy(column)));
  const frame = element("table", {}, element("thead", {}, element("tr", {}, ...headings)));
  const status = element("span", { className: "faint", role: "status" });
  const more = element("button", { onclick: () => show(limit + MORE_ROWS) }, "Show more");
  let chosen;
  let limit;

  function change(name, value) {
    remember(`${key}.${name}`, value);
    choose();
  }

  function sortBy(column) {
    const natural = (column.kind === "number" ? "-" : "") + column.name;
    const reversed = (column.kind === "number" ? "" : "-") + column.name;
    change("sort", setting("sort") === natural ? reversed : natural);
  }

  function choose() {
    chosen = containing(sheet, rows, setting("q"));
    for (const column of columns.filter(({ name }) => setting(`is.${name}`))) {
      const wanted = setting(`is.${column.name}`);
      chosen = having(chosen, [column], (_, index) => column.labels[index] === wanted);
    }
    const descends = setting("sort").startsWith("-");
    inRow.forEach((column, place) => {
      const isKey = column.name === setting("sort").slice(Number(descends));
      headings[place].ariaSort = isKey ? (descends ? "descending" : "ascending") : null;
      if (isKey) chosen = sorted(chosen, column, descends ? -1 : 1);
    });
    show(first);
  }

  function show(most) {
    limit = Math.min(most, chosen.length);
    const groups = chosen.slice(0, limit).map((row) => rowGroup(inRow, below, row));
    const totals = chosen.length === sheet.size ? [footer(sheet, inRow)] : [];
    frame.replaceChildren(frame.tHead, ...groups, ...totals);
    more.hidden = limit === chosen.length;
    const part = chosen.length < rows.length ? `, filtered from ${count(rows.length)}` : "";
    const rowCount = `${count(limit)} of ${count(chosen.length)} rows${part}. `;
    status.textContent = (rows.length > FEW_ROWS || part ? rowCount : "") + leftOut(sheet);
  }

  const filter = element("input", { type: "search", placeholder: "Filter", value: setting("q") });
  filter.ariaLabel = `Filter ${sheet.title}`;
  filter.oninput = () => change("q", filter.value);
  const menus = choosable.map((column) =>
    menu(column, setting(`is.${column.name}`), (value) => change(`is.${column.name}`, value)),
  );
  choose();
  const hasControls = rows.length > first || chosen.length < rows.length;
  return [
    ...(hasControls ? [element("div", { className: "controls" }, filter, ...menus)] : []),
    element("div", { className: "scroll", tabIndex: 0 }, frame),
    element("div", { className: "controls" }, more, status),
  ];
}

// One row, as labels and values.
export function record(columns, row) {
  const known = columns.filter((column) => column.indices[row] !== null);
  const pair = (column) => [element("dt", {}, column.heading), cell("dd", column, row)];
  const items = known.map((column) => element("div", { className: column.kind }, ...pair(column)));
  return element("dl", { className: "card record" }, ...items);
}

export function leftOut({ leftOut: left, size }) {
  if (!left) return "";
  return `The page holds the first ${count(size)} rows, worst first, and leaves out ${count(left)}.`;
}

function isChoosable({ kind, labels }) {
  return kind === "word" && labels.length > 1 && labels.length <= MOST_CHOICES;
}

function heading(column, onclick) {
  const button = element("button", { onclick }, column.heading);
  return element("th", { className: column.kind, scope: "col" }, button);
}

function menu(column, value, onchange) {
  const options = column.labels.map((label) => new Option(label, label, false, label === value));
  const any = new Option(`${column.heading}: any`, "");
  const select = element("select", { ariaLabel: column.heading }, any, ...options);
  select.onchange = () => onchange(select.value);
  return select;
}

// Sentences get a line of their own, so that none lies off the screen.
function rowGroup(inRow, below, row) {
  const sentences = below
    .filter((column) => column.indices[row] !== null)
    .map((column) => Object.assign(cell("td", column, row), { colSpan: inRow.length }));
  const cells = inRow.map((column) => cell("td", column, row));
  const lines = [cells, ...sentences.map((sentence) => [sentence])];
  return element("tbody", {}, ...lines.map((line) => element("tr", {}, ...line)));
}

function cell(tag, column, row) {
  const label = labelAt(column, row);
  const content = label === undefined ? "-" : contentOf(column, column.indices[row]);
  const made = element(
    tag,
    { className: column.kind },
    element("span", {}, element("bdi", { dir: "ltr" }, content)),
  );
  made.dataset.heading = made.firstChild.dataset.heading = column.heading;
  if (column.kind === "word" || label === undefined) made.dataset.value = label ?? "-";
  if (column.kind === "name" || column.kind === "path") made.title = label ?? "";
  return made;
}

function contentOf(column, index) {
  const label = column.labels[index];
  if (!column.link || !listings.size || !idOf(column, index)) return label;
  if (column.link !== "modules") return link({ view: column.link, id: idOf(column, index) }, label);
  return link({ view: "modules", [`all-modules.is.${column.name}`]: label }, label);
}

function footer(sheet, inRow) {
  const text = (line, column) => line[sheet.columns.indexOf(column)];
  const cells = (line) =>
    inRow.map((column) => element("td", { className: column.kind }, text(line, column)));
  return element("tfoot", {}, ...sheet.footer.map((line) => element("tr", {}, ...cells(line))));
}
