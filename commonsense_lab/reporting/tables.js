// Sorting, searching, folding and saving for the tables. Without this script, a table shows all of its rows.
const ROWS_AT_FIRST = 25, ROWS_WHEN_OPEN = 10, LONG_CELL = 160;

// Lower-case words, each after a space, so that a phrase matches only from the start of a word.
const words = text => (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map(word => ` ${word}`).join("");
const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

function save(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0], section = table.closest("details"), headings = [...table.tHead.rows[0].cells];
  const texts = new Map([...body.rows].map(row => [row, textsOf(row)]));
  const atFirst = section.open ? ROWS_WHEN_OPEN : ROWS_AT_FIRST, rest = section.querySelector(".rest")?.textContent;
  const showTop = () => { if (table.getBoundingClientRect().top < 0) table.scrollIntoView(); };

  const tools = Object.assign(document.createElement("div"), { className: "tools" });
  table.parentElement.before(tools);
  const title = section.querySelector("h3").textContent;
  const search = texts.size > ROWS_WHEN_OPEN && add(tools, "input", {
    type: "search", autocomplete: "off", placeholder: "Search; commas join phrases", ariaLabel: `Search ${title}`,
  });

  // The buttons take every row that the search finds, folded or not, in the order in which they stand.
  const sheet = () => ({
    rows: [textsOf(table.tHead.rows[0]), ...[...body.rows].filter(row => !row.hidden).map(row => texts.get(row))],
    areNumbers: headings.map(heading => heading.classList.contains("number")),
    title,
    caption: [title.replace(/[^?]$/, "$&."), section.querySelector(".about")?.textContent, rest].filter(Boolean).join(" "),
  });
  const copy = add(tools, "button", {
    textContent: "Copy",
    title: "Copy the table, for a spreadsheet",
    onclick: () => { copy.textContent = copySheet(sheet()) ? "Copied" : "Not copied"; },
    onblur: () => { copy.textContent = "Copy"; },
  });
  for (const [format, [suffix, write]] of Object.entries(FORMATS)) {
    const onclick = () => save(`${section.id}.${suffix}`, write(sheet()));
    add(tools, "button", { textContent: format, title: `Save the table as ${format}`, onclick });
  }
  const count = search && add(tools, "output");

  let showsAll = false;
  const all = add(section, "button", {
    className: "more", onclick: () => { showsAll = !showsAll; refresh(); if (!showsAll) showTop(); },
  });
  function refresh() {
    const phrases = (search.value ?? "").split(",").map(words).filter(Boolean);
    let found = 0;
    for (const row of body.rows) {
      row.hidden = !phrases.every(phrase => texts.get(row).some(text => words(text).includes(phrase)));
      row.classList.toggle("folded", !row.hidden && ++found > atFirst && !showsAll);
    }
    all.hidden = found <= atFirst;
    all.textContent = showsAll ? `Show only the first ${atFirst} rows` : `These are the first ${atFirst} rows. Show all ${found}`;
    if (search) count.value = `${found} of ${rest ? "these " : ""}${texts.size} rows`;
  }
  if (search) search.oninput = refresh;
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

  for (const cell of body.querySelectorAll("td")) {
    if (cell.textContent.length <= LONG_CELL) continue;
    const text = add(cell, "div");
    text.append(cell.firstChild);
    const fold = () => { button.textContent = text.classList.toggle("folded") ? "Show more" : "Show less"; };
    const button = add(cell, "button", { className: "more", onclick: fold });
    fold();
  }
}
