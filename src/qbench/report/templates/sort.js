// Sort a table by the clicked heading. Empty cells stay last in either direction.
for (const button of document.querySelectorAll("table.sortable thead button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";

    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex].dataset);
      const [aEmpty, bEmpty] = [a, b].map((cell) => (cell.number ?? cell.text) === undefined);
      if (aEmpty || bEmpty) return aEmpty - bEmpty;
      return sign * (a.number ? a.number - b.number : a.text.localeCompare(b.text));
    };
    body.append(...[...body.rows].sort(compare));
  });
}
