// Tables sort, filter and download. Only a page of rows is in the document at a time.
const PAGE = {{ first_rows }};
const VERDICT = /^({{ verdicts | join("|") }})(?=$|:)/;
const collator = new Intl.Collator(undefined, { numeric: true });
const textOf = (entry) => (typeof entry === "string" ? entry : entry[0]);

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function compare(a, b) {
  const numeric = typeof a !== "string" && typeof b !== "string";
  return numeric ? a[1] - b[1] : collator.compare(textOf(a), textOf(b));
}

function csvField(entry) {
  if (typeof entry !== "string") return String(entry[1]);
  // Keep a spreadsheet from running users' text as a formula.
  const text = /^[=+\-@\t\r]/.test(entry) && isNaN(entry) ? `'${entry}` : entry;
  return `"${text.replaceAll('"', '""')}"`;
}

function enhance(box) {
  const [body, headers] = [box.querySelector("tbody"), [...box.querySelectorAll("th")]];
  const first = () => [...body.rows].map((row) =>
    [...row.cells].map((cell) => (cell.dataset.value ? [cell.textContent, Number(cell.dataset.value), cell.dataset.verdict] : cell.textContent)),
  );
  let all, limit = PAGE;
  const cells = box.dataset.cells.split(" ");
  const rows = () => (all ??= first().concat(JSON.parse(box.querySelector("script")?.textContent ?? "[]"))
    .map((row, place) => Object.assign(row, { cell: cells[place] })));
  const filter = element("input", { type: "search", placeholder: "word or name=value", ariaLabel: "Filter the rows" });
  const more = element("button", { textContent: "Show more" });
  const download = element("button", { textContent: "Download CSV" });
  const status = element("span");

  // A word is NAME=VALUE, a whole number or any part of a text.
  function testFor(word) {
    const [, name, value] = word.match(/^([^=]+)=(.*)$/) ?? [];
    const column = headers.findIndex((header) => header.textContent.toLowerCase() === name);
    if (column >= 0) return (row) => textOf(row[column]).toLowerCase().split(/\s+/).includes(value);
    const holds = /^\d+$/.test(word) ? (text) => text.split(/[^\d.,]+/).includes(word) : (text) => text.includes(word);
    return (row) => row.some((entry) => typeof entry === "string" && holds(entry.toLowerCase()));
  }

  function matching() {
    const tests = filter.value.toLowerCase().split(/\s+/).filter(Boolean).map(testFor);
    return rows().filter((row) => tests.every((test) => test(row)));
  }

  function draw() {
    const shown = matching();
    body.replaceChildren(...shown.slice(0, limit).map((row) => {
      const line = element("tr");
      line.append(...row.map((entry) => element("td", {
        textContent: textOf(entry),
        className: typeof entry !== "string" ? `number ${entry[2] ?? ""}` : entry.match(VERDICT)?.[0] ?? "",
      })));
      return line;
    }));
    tell(shown.length);
  }

  function tell(count) {
    more.hidden = count <= limit;
    const [visible, total] = [body.rows.length, Number(box.dataset.total)];
    status.textContent = filter.value.trim() ? `${count} of ${total} rows match` : visible < total ? `${visible} of ${total} rows` : "";
  }

  headers.forEach((header, column) => {
    header.tabIndex = 0;
    header.onkeydown = (event) => { if (event.key === "Enter") header.click(); };
    header.onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => (other.ariaSort = null));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      rows().sort((a, b) => (a[column] === "") - (b[column] === "") || sign * compare(a[column], b[column]));
      draw();
    };
  });
  box.reveal = (cell) => {
    const place = rows().findIndex((row) => row.cell === cell);
    if (place < 0) return false;
    [filter.value, limit] = ["", Math.max(limit, place + 1)];
    box.closest("details")?.setAttribute("open", "");
    draw();
    Object.assign(body.rows[place], { className: "marked", tabIndex: -1 }).focus({ preventScroll: true });
    body.rows[place].scrollIntoView({ block: "center" });
    return true;
  };
  filter.oninput = () => draw();
  more.onclick = () => { limit *= 5; draw(); };
  download.onclick = () => {
    const titles = headers.map(({ textContent, dataset }) => (dataset.unit ? `${textContent} (${dataset.unit})` : textContent));
    const lines = [titles, ...matching()].map((row) => row.map(csvField).join(","));
    const href = URL.createObjectURL(new Blob([`${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
    const name = [box.closest("section")?.id.replace("benchmark-", ""), box.dataset.name].filter(Boolean).join("-");
    element("a", { href, download: `${name}.csv` }).click();
  };
  const tools = element("div", { className: "tools" });
  tools.append(filter, download, more, status);
  box.prepend(tools); // above, so that the rows that match stay beside it
  tell(Number(box.dataset.total));
}

document.querySelectorAll(".table").forEach(enhance);
// Paper cannot be unfolded.
addEventListener("beforeprint", () => document.querySelectorAll(".warning details").forEach((more) => (more.open = true)));
document.querySelectorAll("a[data-cell]").forEach((link) => link.addEventListener("click", (event) => {
  const box = document.getElementById(link.hash.slice(1)).querySelector('[data-name="results"]');
  history.pushState(null, "", link.hash); // so that Back returns to the link
  if (box?.reveal(link.dataset.cell)) event.preventDefault();
}));
