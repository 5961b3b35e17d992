// Looks up the sliders' case in `numbers`, which explorer.py computed, and draws it.

const { stops, outlines, rows, methods } = numbers;
const names = Object.keys(stops);
const SCALE = 100; // a correlation of 1, in the maps' units

const byId = (id) => document.getElementById(id);
const position = (name) => byId(name).valueAsNumber;
const value = (name) => stops[name][position(name)];
const withMinus = (number) => String(number).replace("-", "−");

function showSliders() {
  for (const name of names) {
    byId(`${name}-value`).textContent = withMinus(value(name));
    byId(name).setAttribute("aria-valuetext", value(name));
  }
}

function showTable(row) {
  const valid = row >= 0;
  byId("impossible").textContent = valid
    ? ""
    : "These correlations are impossible, or exactly collinear. Move the ring inside the ellipse.";
  for (const [method, results] of Object.entries(methods)) {
    const cell = byId(`${method}-group`);
    cell.textContent = valid ? results.group[row] : "–";
    cell.className = valid ? `group ${results.group[row]}` : "";
  }
  for (const cell of document.querySelectorAll("td[data-quantity]")) {
    const { method, quantity, column } = cell.dataset;
    const hundredths = valid ? methods[method][quantity][row][column] : 0;
    cell.textContent = valid ? withMinus((hundredths / 100).toFixed(2)) : "–";
    cell.style.setProperty("--bar", `${Math.abs(hundredths)}%`);
  }
}

// `plane` holds the row of the results for each r13 and r23.
function showMap(method, plane) {
  const map = byId(`${method}-map`);
  const place = (r13, r23) => `${SCALE * r13},${-SCALE * r23}`;
  const outline = outlines[position("r12")].map(([r13, r23]) => place(r13, r23));
  map.querySelector("polygon").setAttribute("points", outline.join(" "));
  const here = place(value("r13"), value("r23"));
  map.querySelector(".ring").setAttribute("transform", `translate(${here})`);

  let marks = "";
  for (const [i, r13] of stops.r13.entries()) {
    for (const [j, r23] of stops.r23.entries()) {
      if (plane[i][j] < 0) continue;
      const group = methods[method].group[plane[i][j]];
      marks += `<g transform="translate(${place(r13, r23)})">
        <circle r="9" class="${group}"/><text>${group}</text></g>`;
    }
  }
  map.querySelector(".cases").innerHTML = marks;
}

function show() {
  const plane = rows[position("n")][position("beta1")][position("beta2")][position("r12")];
  showSliders();
  showTable(plane[position("r13")][position("r23")]);
  for (const method of Object.keys(methods)) showMap(method, plane);
}

// The address ends like #n=100&beta1=0.4. A value that is not one of the stops is ignored.
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of names) {
    const stop = stops[name].indexOf(parseFloat(given.get(name)));
    if (stop >= 0) byId(name).value = stop;
  }
  show();
}

function writeAddress() {
  const state = new URLSearchParams(names.map((name) => [name, value(name)]));
  history.replaceState(null, "", `#${state}`);
}

addEventListener("input", show);
addEventListener("change", writeAddress);
addEventListener("hashchange", readAddress);
addEventListener("pageshow", readAddress);
