function sortBy(heading) {
  const rising = heading.ariaSort !== "ascending";
  for (const other of heading.parentElement.children) other.ariaSort = null;
  heading.ariaSort = rising ? "ascending" : "descending";
  const direction = rising ? 1 : -1;
  const cell = (row) => row.cells[heading.cellIndex];
  const byText = (a, b) =>
    direction * cell(a).textContent.localeCompare(cell(b).textContent, "en", { numeric: true });
  const byNumber = (a, b) => {
    const [x, y] = [a, b].map((row) => Number(cell(row).dataset.value));
    // Missing values go last in either direction.
    return isNaN(x) - isNaN(y) || direction * (x - y) || 0;
  };
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort(heading.classList.contains("number") ? byNumber : byText));
}

function filterBy(input) {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const row of input.closest(".table").querySelectorAll("tbody tr")) {
    const name = row.cells[0].textContent.toLowerCase();
    row.hidden = !words.every((word) => name.includes(word));
  }
}

function show(chosen) {
  const panels = chosen.closest(".tabs").querySelectorAll("[role=tabpanel]");
  [...chosen.parentElement.children].forEach((tab, index) => {
    tab.ariaSelected = String(tab === chosen);
    panels[index].hidden = tab !== chosen;
  });
}

for (const button of document.querySelectorAll("th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
for (const input of document.querySelectorAll("input[type=search]")) {
  input.addEventListener("input", () => filterBy(input));
}
for (const tab of document.querySelectorAll("[role=tab]")) {
  tab.addEventListener("click", () => show(tab));
}
