// Sort a table by the clicked heading. Empty cells stay last in either direction.
for (const button of document.querySelectorAll("thead button")) {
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

// Name the view on show, mark it in the navigation, and let the keyboard scroll what overflows.
const studyTitle = document.title;
function onView() {
  const view = [...document.querySelectorAll(".view")].find((each) => each.offsetParent);
  document.title = `${view.querySelector("h1").textContent.trim().slice(0, 40)} · ${studyTitle}`;
  for (const link of document.querySelectorAll(".top div a")) {
    link.ariaCurrent = `#${view.id}/`.startsWith(`${link.hash}/`) ? "true" : null;
  }
  for (const link of document.querySelectorAll("nav [aria-current]")) {
    link.parentElement.scrollLeft = link.offsetLeft - link.parentElement.firstElementChild.offsetLeft - 60;
  }
  for (const area of view.querySelectorAll(".scroll")) {
    const overflows = area.scrollWidth > area.clientWidth || area.scrollHeight > area.clientHeight;
    area.tabIndex = overflows ? 0 : -1;
  }
}
for (const event of ["load", "hashchange", "resize"]) addEventListener(event, onView);

// The browser restores a position before the view is back, and no focus at all.
const links = [...document.querySelectorAll("a")];
addEventListener("click", ({ target }) => {
  if (target.hash) history.replaceState({ link: links.indexOf(target), top: scrollY }, "");
});
addEventListener("hashchange", () => {
  if (!history.state) return;
  links[history.state.link].focus({ preventScroll: true });
  scrollTo(0, history.state.top);
});
addEventListener("focusin", ({ target }) => {
  if (target.matches("nav :focus-visible")) target.scrollIntoView({ block: "nearest", inline: "center" });
});

async function unpack(image) {
  const bytes = Uint8Array.from(atob(image.dataset.packed), (letter) => letter.charCodeAt(0));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
}
// The view on show comes first.
const images = [...document.images].sort((a, b) => !a.offsetParent - !b.offsetParent);
const unpacked = Promise.all(images.map(unpack));

// A page cannot list files, but it can try to load a picture. Without the folder, an SVG still
// downloads from the copy in the page.
const probe = new Image();
probe.onerror = async () => {
  await unpacked;
  for (const link of document.querySelectorAll("a.file")) {
    const path = link.getAttribute("href");
    const copy = path.endsWith(".svg") && link.closest("figure").querySelector("img");
    if (copy) {
      link.download = path.replace("figures/", "").replaceAll("/", "-");
      link.href = copy.src;
    } else {
      link.classList.add("missing");
      link.removeAttribute("href");
    }
  }
  document.querySelector("footer").hidden = false;
};
const first = document.querySelector("a.file[href$='.svg']");
if (first) probe.src = first.getAttribute("href");
