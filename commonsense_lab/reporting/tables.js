// Sort a table by a click on a heading, and filter it by the search box above it.
for (const table of document.querySelectorAll("table.data")) {
  const body = table.tBodies[0];
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.querySelector("button").addEventListener("click", () => {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    const numeric = heading.classList.contains("number");
    const key = row => numeric ? parseFloat(row.cells[column].textContent) : row.cells[column].textContent;
    const compare = numeric
      ? (a, b) => isNaN(a) - isNaN(b) || direction * (a - b)  // rows without a value stay last
      : (a, b) => direction * a.localeCompare(b);
    const rows = [...body.rows].map(row => [key(row), row]).sort(([a], [b]) => compare(a, b));
    body.replaceChildren(...rows.map(([, row]) => row));
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = direction === 1 ? "ascending" : "descending";
  }));

  const search = table.closest("section").querySelector("input");
  search?.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/);
    for (const row of body.rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
    search.nextElementSibling.value = `${body.querySelectorAll("tr:not([hidden])").length} of ${body.rows.length} rows`;
  });
}
