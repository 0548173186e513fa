// Unfold a section for a link that leads to it, and every section for the printer.
function reveal(fragment) {
  const target = document.getElementById(decodeURIComponent(fragment.slice(1)));
  if (!target) return;
  if (target.matches("details")) target.open = true;
  document.querySelector(".sought")?.classList.remove("sought");
  target.classList.add("sought");
  target.scrollIntoView();
}

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", event => {
    // In a notebook's frame, following the link would load the notebook into that frame. Elsewhere it lets Back work.
    event.preventDefault();
    if (location.protocol !== "about:") location.hash = link.hash;
    reveal(link.getAttribute("href"));
  });
}
reveal(location.hash);

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach(each => { each.open = false; }), { once: true });
});
