// Write a table in other formats. A sheet has `rows` of text with the headings first, `areNumbers` for its columns, a
// `title` and a `caption`. RULES come from escaping.py, so that a text is kept as text just as in the stored files.
const FORMULA = new RegExp(`^(?:${RULES.formula})`);
const MARKDOWN_SIGNS = new RegExp(RULES.markdownSigns, "g"), TEX_PAIRS = new RegExp(RULES.texPairs, "g");
const MOST_FLOATED_ROWS = 30, MOST_FLOATED_LETTERS = 140, WIDEST_COLUMN = 45, WIDEST_WORD = 14;

const oneLine = text => text.trim().split(/\s+/).join(" ");
const guarded = text => FORMULA.test(text) ? `'${text}` : text;
const quoted = (text, signs) => signs.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
const markdownText = text => oneLine(text).replace(MARKDOWN_SIGNS, "\\$&");
const texText = text =>
  [...oneLine(text).normalize()].map(each => RULES.texCharacters[each] ?? each).join("").replace(TEX_PAIRS, "$1{}");

function asCsv({ rows }) {
  // A row of one empty cell is quoted, or it would be read as no row.
  return rows.map(row => `${row.map(text => quoted(guarded(text), /[",\r\n]/)).join(",") || '""'}\n`).join("");
}

// What a spreadsheet takes from the clipboard. A line break within a cell would start a new row there.
function asTabs({ rows }) {
  return rows.map(row => row.map(text => quoted(guarded(oneLine(text)), /^"/)).join("\t")).join("\n");
}

function asHtml({ rows }) {
  const table = document.createElement("table");
  for (const row of rows) {
    const line = table.insertRow();
    for (const text of row) line.insertCell().textContent = guarded(oneLine(text));
  }
  return table.outerHTML;
}

function asMarkdown({ rows, areNumbers, caption }) {
  const [head, ...body] = rows.map(row => row.map(markdownText));
  const lines = [head, areNumbers.map(isNumber => isNumber ? "---:" : ":---"), ...body];
  return `${lines.map(line => `| ${line.join(" | ")} |\n`).join("")}\n${markdownText(caption)}\n`;
}

// A small table is a float. Any other runs over pages, and its cells wrap in columns that share the line.
function asTex({ rows, areNumbers, title, caption }) {
  const longest = (texts, most) => Math.min(most, texts.reduce((length, text) => Math.max(length, text.length), 1));
  const sum = numbers => numbers.reduce((total, each) => total + each, 0);
  const columns = areNumbers.map((_, place) => rows.map(row => row[place]));
  const floats = rows.length <= MOST_FLOATED_ROWS && sum(columns.map(texts => longest(texts, Infinity))) <= MOST_FLOATED_LETTERS;
  const widths = columns.map(([name, ...texts]) => 5 + Math.max(longest(name.split(" "), WIDEST_WORD), longest(texts, WIDEST_COLUMN)));
  const wrapping = (isNumber, place) => {
    const share = (widths[place] / sum(widths)).toFixed(4), side = isNumber ? "left" : "right";
    return String.raw`>{\ragged${side}\arraybackslash}p{\dimexpr${share}\linewidth-2\tabcolsep}`;
  };
  const [head, ...body] = rows.map(row => row.map(texText).join(" & "));
  const parts = {
    columns: areNumbers.map(floats ? isNumber => isNumber ? "r" : "l" : wrapping).join(""),
    head, body: body.join(" \\\\\n"), title: texText(title), caption: texText(caption),
  };
  return (floats ? RULES.shortTex : RULES.longTex).replace(/<(\w+)>/g, (_, name) => parts[name]);
}

const FORMATS = { CSV: ["csv", asCsv], Markdown: ["md", asMarkdown], LaTeX: ["tex", asTex] };
