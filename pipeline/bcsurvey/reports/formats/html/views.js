// Shows the view that the address names: a section, a search, or all that is known of one thing.

import { address, element, link } from "./dom.js";
import { allRows, containing, having, idOf, labelAt, listings, sheetOf } from "./sheets.js";
import { leftOut, record, table } from "./table.js";

const LIST_ROWS = 25;
const SEARCHED = [
  "modules",
  "failures",
  "findings",
  "program_sizes",
  "functions",
  "debug_types",
  "recursive_types",
];
const KINDS = { module: "Module", name: "Name", program: "Program", code: "Finding code" };
const KEYS = {
  module: ["module", "copy_of"],
  name: ["name", "subject"],
  program: ["program"],
  code: ["code"],
};

const found = document.getElementById("found");
const search = document.querySelector("#search input");
const title = document.title;
let latest = 0;

async function route() {
  const turn = ++latest;
  const view = address().get("view") ?? "answers";
  const id = address().get("id") ?? "";
  const articles = [...document.querySelectorAll("[data-view]")];
  // A section may be called as a kind of thing is: `code` is both.
  const section = articles.find((article) => article.dataset.view === view && !id);
  document.body.ariaBusy = "true";
  const content = section ? await fill(section) : await lookUp(view, id);
  if (turn !== latest) return;
  found.replaceChildren(...content);
  for (const article of [...articles, found]) article.hidden = article !== (section ?? found);
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = section && tab.hash === `#view=${view}` ? "page" : null;
  }
  document.title = id ? `${id} - ${title}` : title;
  document.body.ariaBusy = null;
  scrollTo(0, history.state?.scrolled ?? 0);
}

async function fill(section) {
  for (const holder of section.querySelectorAll(".sheet")) {
    const listing = listings.get(holder.dataset.shows);
    const sheet = await sheetOf(listing ?? holder);
    const columns = sheet.columns.filter((column) => !listing || isInList(column));
    const shown = { key: holder.id, rows: allRows(sheet), columns };
    holder.replaceChildren(...table(sheet, listing ? { ...shown, first: LIST_ROWS } : shown));
  }
  return [];
}

function isInList({ name, indices }) {
  return name !== "source_filename" && indices.some((index) => index !== null);
}

async function lookUp(view, id) {
  const isSearch = view === "search";
  if (!isSearch && !Object.hasOwn(KINDS, view)) return [element("p", {}, "There is no such view.")];
  const names = isSearch ? SEARCHED.filter((name) => listings.has(name)) : [...listings.keys()];
  const sheets = await Promise.all(names.map((name) => sheetOf(listings.get(name))));
  const original = view === "module" ? originalOf(sheets[0], id) : undefined;
  const parts = sheets.flatMap((sheet) =>
    isSearch ? matches(sheet, id) : about(sheet, view, (sheet !== sheets[0] && original) || id),
  );
  const cut = sheets.filter((sheet) => sheet.leftOut && (isSearch || keysOf(sheet, view).length));
  const lacking = cut.map((sheet) => element("li", {}, `${sheet.title}: ${leftOut(sheet)}`));
  const everywhere = link({ view: "search", id }, "Search for it");
  return [
    element("p", { className: "kind" }, isSearch ? "Search" : KINDS[view]),
    element("h2", { className: "subject" }, id),
    ...(parts.length
      ? parts
      : [element("p", {}, "Nothing on this page has it. ", isSearch ? "" : everywhere)]),
    element("ul", { className: "note" }, ...lacking),
  ];
}

// A copy has the results of the module that is counted for it.
function originalOf(modules, path) {
  const [paths, copyOf] = keysOf(modules, "module");
  return labelAt(copyOf, paths.indices.indexOf(paths.labels.indexOf(path)));
}

function keysOf(sheet, view) {
  return sheet.columns.filter((column) => KEYS[view].includes(column.name));
}

function matches(sheet, query) {
  const rows = containing(sheet, allRows(sheet), query);
  return part(sheet, rows, sheet.columns.filter(isInList));
}

function about(sheet, view, id) {
  // Debug info may name a type without its namespace.
  const isPartOf = (short, long) => view === "name" && long.endsWith(`::${short}`);
  const isIt = (name) => name === id || isPartOf(name, id) || isPartOf(id, name);
  const keys = keysOf(sheet, view);
  const rows = having(allRows(sheet), keys, (column, index) => isIt(idOf(column, index)));
  const saysMore = (column) =>
    rows.some((row) => column.indices[row] !== null) &&
    !(keys.includes(column) && rows.every((row) => labelAt(column, row) === id));
  const columns = sheet.columns.filter(saysMore);
  if (rows.length !== 1) return part(sheet, rows, columns);
  return [element("h3", {}, sheet.title), record(columns, rows[0])];
}

function part(sheet, rows, columns) {
  if (!rows.length) return [];
  const shown = table({ ...sheet, leftOut: 0 }, { key: sheet.name, rows, columns });
  const holder = element("div", { className: "sheet" }, ...shown);
  return [element("section", { className: "table" }, element("h3", {}, sheet.title), holder)];
}

history.scrollRestoration = "manual";
addEventListener("click", () => history.replaceState({ scrolled: scrollY }, ""), true);
addEventListener("hashchange", async () => {
  await route();
  document.querySelector("main").focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});
search?.form.addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = new URLSearchParams({ view: "search", id: search.value });
});
route();
