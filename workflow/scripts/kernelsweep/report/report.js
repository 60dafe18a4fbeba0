// Tables sort, filter and download. Only a page of rows is in the document at a time.
const PAGE = {{ first_rows }};
const VERDICTS = new Set(["faster", "slower", "inconclusive", "baseline", "unpaired"]);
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
  const first = [...body.rows].map((row) =>
    [...row.cells].map((cell) => (cell.dataset.value ? [cell.textContent, Number(cell.dataset.value)] : cell.textContent)),
  );
  let all, limit = PAGE;
  const rows = () => (all ??= first.concat(JSON.parse(box.querySelector("script")?.textContent ?? "[]")));
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
  const more = element("button", { textContent: "Show more" });
  const download = element("button", { textContent: "Download CSV" });
  const status = element("span");

  function matching() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    return rows().filter((row) => words.every((word) => row.some((entry) => textOf(entry).toLowerCase().includes(word))));
  }

  function draw(shown = matching(), count = shown.length) {
    body.replaceChildren(...shown.slice(0, limit).map((row) => {
      const line = element("tr");
      line.append(...row.map((entry) => element("td", {
        textContent: textOf(entry),
        className: typeof entry !== "string" ? "number" : VERDICTS.has(entry) ? entry : "",
      })));
      return line;
    }));
    more.hidden = count <= limit;
    status.textContent = body.rows.length < box.dataset.total ? `${body.rows.length} of ${box.dataset.total} rows` : "";
  }

  headers.forEach((header, column) => {
    header.classList.toggle("number", first.some((row) => typeof row[column] !== "string"));
    header.tabIndex = 0;
    header.onkeydown = (event) => event.key === "Enter" && header.click();
    header.onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      headers.forEach((other) => (other.ariaSort = null));
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      rows().sort((a, b) => (a[column] === "") - (b[column] === "") || sign * compare(a[column], b[column]));
      draw();
    };
  });
  filter.oninput = () => draw();
  more.onclick = () => { limit *= 5; draw(); };
  download.onclick = () => {
    const lines = [headers.map((header) => header.textContent), ...matching()].map((row) => row.map(csvField).join(","));
    const href = URL.createObjectURL(new Blob([`${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
    element("a", { href, download: `${box.dataset.name}.csv` }).click();
  };
  const tools = element("div", { className: "tools" });
  tools.append(filter, download, more, status);
  box.append(tools);
  draw(first, Number(box.dataset.total));
}

document.querySelectorAll(".table").forEach(enhance);
