// Zooming and panning. The width is set on the root, where refreshing the graph leaves it alone.

document.addEventListener("click", ({ target }) => {
  const zoom = target.closest("[data-zoom]")?.dataset.zoom;
  if (!zoom) return;
  const svg = document.querySelector(".graph > svg");
  const { width, height } = svg.getBoundingClientRect();
  const fit = Math.min(svg.parentElement.clientWidth / width, (innerHeight * 0.6) / height);
  const wanted = width * (zoom === "fit" ? fit : zoom);
  const largest = svg.viewBox.baseVal.width * (zoom === "fit" ? 1 : 2);
  document.documentElement.style.setProperty("--graph-width", `${Math.min(wanted, largest)}px`);
});

document.addEventListener("pointermove", ({ target, buttons, pointerType, movementX, movementY }) => {
  if (buttons === 1 && pointerType === "mouse" && target.closest(".graph > svg")) {
    target.closest(".graph").scrollBy(-movementX, -movementY);
  }
});

// A graph that is larger than its frame opens at what failed, or else at what is running.
const notable = ["bad", "busy"].map((tone) => document.querySelector(`.node.${tone}:not(.container)`)).find(Boolean);
if (notable) {
  const graph = notable.closest(".graph");
  const [node, frame] = [notable, graph].map((element) => element.getBoundingClientRect());
  graph.scrollBy(node.x - frame.x - (frame.width - node.width) / 2, node.y - frame.y - (frame.height - node.height) / 2);
}
