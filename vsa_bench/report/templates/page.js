// `specs` holds each figure as a paper would have it. The page fits it to the screen, less any hidden schemes.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const switches = all("#schemes input");
const tooltip = document.getElementById("tooltip");
const PRINT_SCALE = 4; // a figure 7 inches wide gets 400 dots an inch or more
const AXIS_ROOM = 66, NARROWEST_PANEL = 200, LETTER = 6.5;

function withoutHidden(spec) {
  const hidden = new Set(switches.filter(box => !box.checked).map(box => box.value));
  return JSON.parse(JSON.stringify(spec), (key, value) => {
    if (key === "values") return value.filter(record => !hidden.has(record.scheme));
    if (value?.field !== "scheme" || !value.scale) return value;
    const shown = (_, n) => !hidden.has(value.scale.domain[n]);
    return { ...value, scale: { domain: value.scale.domain.filter(shown), range: value.scale.range.filter(shown) } };
  });
}

function fitted(spec, room) {
  const columns = Math.max(1, Math.min(spec.columns, Math.floor(room / (NARROWEST_PANEL + AXIS_ROOM))));
  const width = Math.min(room / columns - AXIS_ROOM - (columns > 1 ? spec.spacing / 2 : 0), 800);
  const { legend } = spec.config;
  const perLine = Math.floor((room - AXIS_ROOM) / (34 + LETTER * spec.usermeta.longest));
  const lines = text => text?.match(new RegExp(`\\S.{0,${Math.floor(width / LETTER)}}(?=\\s|$)|\\S+`, "g")) ?? "";
  return {
    ...spec, columns, title: undefined,
    concat: spec.concat.map(panel => ({ ...panel, width, height: Math.min(panel.height, Math.max(width, 240)), title: lines(panel.title) })),
    config: { ...spec.config, legend: { ...legend, columns: Math.max(1, perLine), columnPadding: 12, labelLimit: room - 100 } },
  };
}

// Only errors are logged, since Vega warns of each layer that hiding leaves empty.
const embedded = (place, spec) => vegaEmbed(place, spec, { actions: false, renderer: "svg", tooltip: false, defaultStyle: false, logLevel: 1 });

class Chart {
  constructor(place, spec) {
    Object.assign(this, { place, spec, buttons: all("button", place.nextElementSibling), drawn: Promise.resolve() });
    place.nextElementSibling.querySelector(".key").textContent = spec.usermeta.key;
    for (const button of this.buttons) button.addEventListener("click", () => this.save(button.value));
    for (const kind of ["pointermove", "pointerdown"]) place.addEventListener(kind, event => this.point(event));
    place.addEventListener("pointerleave", event => event.pointerType === "touch" || rest());
  }

  draw() {
    this.drawn = this.drawn.then(async () => {
      const spec = fitted(withoutHidden(this.spec), this.place.clientWidth), text = JSON.stringify(spec);
      if (text === this.shown) return;
      this.shown = text;
      const empty = spec.concat.every(panel => !panel.data.values.length);
      for (const button of this.buttons) button.disabled = empty;
      this.place.style.minHeight = `${this.place.offsetHeight}px`; // or the page would jump
      this.view?.finalize();
      if (empty) this.place.textContent = "Every scheme in this chart is hidden.";
      else this.view = (await embedded(this.place, spec)).view;
      this.place.style.minHeight = "";
      await new Promise(done => setTimeout(done)); // let the page answer between charts
    });
    return this.drawn;
  }

  async save(kind) {
    const { view } = await embedded(document.createElement("div"), withoutHidden(this.spec));
    const canvas = kind === "png" && await view.toCanvas(PRINT_SCALE);
    const file = canvas ? await new Promise(done => canvas.toBlob(done)) : new Blob([await view.toSVG()], { type: "image/svg+xml" });
    view.finalize();
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${this.place.dataset.name}.${kind}` }).click();
  }

  // The markers of the panel under the pointer, which are the last layer. Vega keeps each one's record on its element.
  markers(event) {
    const distance = group => {
      const box = group.querySelector("path.background").getBoundingClientRect();
      return Math.max(box.left - event.clientX, event.clientX - box.right, box.top - event.clientY, event.clientY - box.bottom);
    };
    const panel = all(".role-scope > g", this.place).find(group => distance(group) < 6);
    return all(".mark-symbol.role-mark path", panel ?? new DocumentFragment()).map(element => {
      const box = element.getBoundingClientRect();
      return { ...element.__data__.datum, colour: element.getAttribute("stroke"), left: box.x + box.width / 2, top: box.y + box.height / 2 };
    }).filter(marker => !marker.published);
  }

  point(event) {
    const markers = this.markers(event), { clientX: x, clientY: y } = event;
    if (!markers.length) return rest();
    const least = (things, measure) => things.reduce((one, other) => measure(other) < measure(one) ? other : one);
    const away = marker => Math.hypot(marker.left - x, marker.top - y);
    const awayFromLine = curve => {
      const after = curve.findIndex(marker => marker.left >= x), [one, other] = [curve[after - 1], curve[after]];
      const nearest = away(least(curve, away));
      if (!one || typeof one.x !== "number") return nearest;
      const slope = (other.top - one.top) / (other.left - one.left);
      return Math.min(nearest, Math.abs(one.top + slope * (x - one.left) - y) / Math.hypot(1, slope));
    };
    const curves = [...new Set(markers.map(marker => marker.scheme))].map(name => markers.filter(marker => marker.scheme === name));
    const pointed = least(least(curves, awayFromLine), marker => Math.abs(marker.left - x));
    highlight(pointed.scheme, this.place);
    tell(markers.filter(marker => marker.place === pointed.place).sort((one, other) => other.y - one.y), pointed, x, y);
  }
}

function highlight(scheme, within = document) {
  for (const element of all(".role-mark > *", within)) {
    const own = element.__data__?.datum?.scheme, marked = scheme !== undefined && own !== undefined;
    element.classList.toggle("faded", marked && own !== scheme);
    element.classList.toggle("pointed", marked && own === scheme);
  }
}

function tell(markers, pointed, x, y) {
  const table = document.createElement("table");
  for (const marker of markers) {
    const row = table.insertRow();
    for (const text of ["●", marker.scheme, marker.value, marker.size]) row.insertCell().textContent = text;
    row.cells[0].style.color = marker.colour;
    row.classList.toggle("pointed", marker === pointed);
  }
  tooltip.replaceChildren(pointed.place, table);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect(), room = document.documentElement.clientWidth;
  const left = x + 18 + width < room ? x + 18 : x - 18 - width;
  const top = left < 8 ? y + 24 : y - height / 2;
  tooltip.style.left = `${Math.max(8, left)}px`;
  tooltip.style.top = `${Math.max(8, Math.min(top, innerHeight - height - 8))}px`;
}

function rest() {
  tooltip.hidden = true;
  highlight();
}

const charts = specs.flatMap((spec, n) => spec ? [new Chart(document.getElementById(`chart-${n}`), spec)] : []);

async function draw() {
  const fromView = chart => Math.abs(chart.place.getBoundingClientRect().top);
  document.body.style.setProperty("--bar", `${document.getElementById("schemes")?.offsetHeight ?? 0}px`);
  if (switches.length) document.getElementById("all").disabled = switches.every(box => box.checked);
  for (const chart of [...charts].sort((one, other) => fromView(one) - fromView(other))) await chart.draw();
}

function show(wanted) {
  for (const box of switches) box.checked = wanted(box);
  draw();
}

for (const box of switches) {
  const name = box.nextElementSibling;
  box.addEventListener("change", draw);
  name.addEventListener("click", () => {
    const alone = switches.every(each => each.checked === (each === box));
    show(each => alone || each === box);
  });
  name.addEventListener("pointerenter", event => box.checked && event.pointerType !== "touch" && highlight(box.value));
  name.addEventListener("pointerleave", rest);
}
document.getElementById("all")?.addEventListener("click", () => show(() => true));
addEventListener("scroll", () => tooltip.hidden || rest());
addEventListener("resize", draw);
draw();
