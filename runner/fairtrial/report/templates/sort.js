const table = document.querySelector("#trials");

function value(row, column) {
  const cell = row.cells[column];
  return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent.trim();
}

// An empty cell is unknown, not small, so it goes last in both directions.
function compare(a, b, sign) {
  if (a === "" || b === "") return (a === "") - (b === "");
  return sign * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
}

table?.tHead.addEventListener("click", (event) => {
  const header = event.target.closest("th");
  if (!header) return;
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  // Each trial is a body of its own: its row, and the row that it opens to.
  const bodies = [...table.tBodies].map((body) => [value(body.rows[0], header.cellIndex), body]);
  bodies.sort(([a], [b]) => compare(a, b, sign));
  for (const [, body] of bodies) table.append(body);
});
