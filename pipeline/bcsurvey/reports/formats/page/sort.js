// A click on a heading sorts by its column, and another reverses. Unknown numbers stay last.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const isNumber = heading.classList.contains("number");
    const descends = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
    for (const other of table.querySelectorAll("th")) other.ariaSort = null;
    heading.ariaSort = descends ? "descending" : "ascending";

    const sign = descends ? -1 : 1;
    const cell = (row) => row.cells[heading.cellIndex];
    const value = (row) => Number(cell(row).dataset.value);
    const order = isNumber
      ? (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b))
      : (a, b) => sign * cell(a).textContent.localeCompare(cell(b).textContent);
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(order));
  });
}
