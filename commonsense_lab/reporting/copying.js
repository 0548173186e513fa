// A browser copies a table as it is laid out, so a row that is shown as a block would lose its columns and its empty
// cells. Whatever a selection holds of a table is therefore written anew, as whole rows.

// A long cell also holds the button that unfolds it.
const textsOf = row => [...row.cells].map(cell => (cell.firstElementChild ?? cell).textContent);

function putOnClipboard(event, pieces) {
  const paragraph = text => Object.assign(document.createElement("p"), { innerText: text }).outerHTML;
  event.clipboardData.setData("text/plain", pieces.map(piece => piece.rows ? asTabs(piece) : piece).join("\n"));
  event.clipboardData.setData("text/html", pieces.map(piece => piece.rows ? asHtml(piece) : paragraph(piece)).join(""));
  event.preventDefault();
}

// Unlike navigator.clipboard, this also works where the page is served without HTTPS.
function copySheet(sheet) {
  const write = event => { event.stopPropagation(); putOnClipboard(event, [sheet]); };
  addEventListener("copy", write, { capture: true });
  const isCopied = document.execCommand("copy");
  removeEventListener("copy", write, { capture: true });
  return isCopied;
}

document.addEventListener("copy", event => {
  const selection = getSelection();
  if (selection.isCollapsed) return;
  const range = selection.getRangeAt(0).cloneRange(), last = selection.getRangeAt(selection.rangeCount - 1);
  range.setEnd(last.endContainer, last.endOffset);  // Firefox gives each selected cell a range of its own.
  // A click that selects a whole cell ends the selection at the very start of the next one.
  const holds = part => range.intersectsNode(part) && !(part.contains(range.endContainer) && range.endOffset === 0);
  const tables = [...document.querySelectorAll("details[open] table")]
    .map(table => [table, [...table.rows].filter(row => row.checkVisibility() && holds(row))])
    .filter(([, rows]) => rows.length);
  if (tables.flatMap(([, rows]) => rows.flatMap(row => [...row.cells])).filter(holds).length < 2) return;

  // Only a selection knows which of the text between the tables can be seen.
  const select = part => { selection.removeAllRanges(); selection.addRange(part); return selection.toString().trim(); };
  const pieces = [], rest = range.cloneRange();
  for (const [table, rows] of tables) {
    const before = rest.cloneRange();
    before.setEndBefore(table);
    pieces.push(select(before), { rows: rows.map(textsOf) });
    rest.setStartAfter(table);
  }
  pieces.push(select(rest));
  select(range);
  putOnClipboard(event, pieces.filter(Boolean));
});
