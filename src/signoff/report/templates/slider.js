const views = JSON.parse(document.getElementById("views").textContent);
const slider = document.getElementById("rate");
const all = (selector) => document.querySelectorAll(selector);

function show() {
  const at = slider.valueAsNumber - 1;
  document.getElementById("kept").value = views.kept[at];
  slider.setAttribute("aria-valuetext", views.kept[at]);
  all(".marker").forEach((marker) => {
    marker.setAttribute("transform", `translate(${marker.dataset.width * views.reached[at]} 0)`);
  });
  all(".small-charts output").forEach((output, metric) => {
    output.value = views.metrics[metric][at];
  });
  all(".tree tbody tr").forEach((row, node) => {
    row.classList.toggle("lost", at < views.tree[node].lost);
    views.tree[node].cells[at].split(" ").forEach((text, column) => {
      row.cells[column + 1].textContent = text;
    });
  });
}

slider.addEventListener("input", show);
slider.hidden = false;
show();
