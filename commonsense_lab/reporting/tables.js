// Sorting, searching and folding for the tables. Without this script, the page shows everything.
const ROWS_AT_FIRST = 25, LONG_CELL = 160;

// Lower-case words, each after a space, so that a phrase matches only from the start of a word.
const words = text => (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map(word => ` ${word}`).join("");

function moreButton(parent, onClick) {
  const button = parent.appendChild(Object.assign(document.createElement("button"), { className: "more" }));
  button.addEventListener("click", onClick);
  return button;
}

for (const table of document.querySelectorAll("table.data")) {
  const body = table.tBodies[0], section = table.closest("section"), search = section.querySelector("input");
  const headings = [...table.tHead.rows[0].cells];
  const texts = new Map([...body.rows].map(row => [row, [...row.cells].map(cell => cell.textContent)]));
  const showTop = () => { if (table.getBoundingClientRect().top < 0) table.scrollIntoView(); };

  let showsAll = false;
  const all = moreButton(section, () => { showsAll = !showsAll; refresh(); if (!showsAll) showTop(); });
  function refresh() {
    const phrases = (search?.value ?? "").split(",").map(words).filter(Boolean);
    let found = 0;
    for (const row of body.rows) {
      row.hidden = !phrases.every(phrase => texts.get(row).some(text => words(text).includes(phrase)));
      row.classList.toggle("folded", !row.hidden && ++found > ROWS_AT_FIRST && !showsAll);
    }
    all.hidden = found <= ROWS_AT_FIRST;
    all.textContent = showsAll ? `Show only the first ${ROWS_AT_FIRST} rows` : `These are the first ${ROWS_AT_FIRST} rows. Show all ${found}`;
    if (search) search.nextElementSibling.value = `${found} of ${body.rows.length} rows`;
  }
  search?.addEventListener("input", refresh);
  addEventListener("pageshow", refresh);  // after Back, a browser may have put the old search into the box
  refresh();

  headings.forEach((heading, column) => heading.querySelector("button").addEventListener("click", () => {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    const numeric = heading.classList.contains("number");
    const key = row => numeric ? parseFloat(texts.get(row)[column]) : texts.get(row)[column];
    const compare = numeric
      ? (a, b) => isNaN(a) - isNaN(b) || direction * (a - b)  // rows without a value stay last
      : (a, b) => direction * a.localeCompare(b);
    const rows = [...body.rows].map(row => [key(row), row]).sort(([a], [b]) => compare(a, b));
    body.replaceChildren(...rows.map(([, row]) => row));
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = direction === 1 ? "ascending" : "descending";
    refresh();
    showTop();
  }));

  for (const text of body.querySelectorAll("td div")) {
    if (text.textContent.length <= LONG_CELL) continue;
    const fold = () => { button.textContent = text.classList.toggle("folded") ? "Show more" : "Show less"; };
    const button = moreButton(text.parentElement, fold);
    fold();
  }
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach(part => { part.open = true; }));
