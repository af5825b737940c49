// What all the plots share.
//
// Bokeh reads TeX in titles and in overridden labels, and HTML in its tooltips. So a user's names
// reach it only through a tick formatter or a text glyph, and tooltips and legends are our own.

const INK = "#1c2128";
const FAINT = "#57606a";
const BLUE = "#2f7ab8";
const RED = "#d1361f";
const FONT = "system-ui, sans-serif";
const LEFT_MARGIN = 112; // pixels; the same for all, so that their times line up
const LONGEST_LABEL = 16;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // a string becomes text, never markup
  return made;
}

function swatch(colour) {
  const square = element("i", "swatch");
  square.style.background = colour;
  return square;
}

/** Each entry is a colour and a name. */
function legend(place, entries) {
  place.append(...entries.map(([colour, name]) => element("span", "", swatch(colour), name)));
}

class Labels extends Bokeh.TickFormatter {
  doFormat(ticks) {
    return ticks.map((tick) => this.label(tick, ticks));
  }
}

function labelWith(axis, label) {
  axis.formatter = Object.assign(new Labels(), { label });
}

/** For an axis on which row `i` is centred at `i`. */
function nameRows(axis, names, most) {
  axis.ticker = new Bokeh.AdaptiveTicker({
    base: 2,
    mantissas: [1],
    min_interval: 1,
    desired_num_ticks: Math.max(1, Math.floor(most)),
  });
  labelWith(axis, (row) => shortened(names[row] ?? "", LONGEST_LABEL));
}

function newPlot(options) {
  const plot = Bokeh.Plotting.figure({
    sizing_mode: "stretch_width",
    min_border_left: LEFT_MARGIN,
    min_border_right: 24,
    min_border_top: 6,
    min_border_bottom: 6,
    outline_line_color: "#d0d7de",
    stylesheets: [":host, * { --outline-width: 0 !important; }"], // no frame around it once clicked
    tools: [],
    toolbar_location: null,
    ...options,
  });
  plot.toolbar.logo = null; // it is a link
  for (const axis of [...plot.xaxes, ...plot.yaxes]) {
    axis.setv({
      axis_line_color: null,
      minor_tick_line_color: null,
      major_tick_line_color: "#d0d7de",
      major_tick_in: 0,
      major_label_text_color: FAINT,
      major_label_text_font: FONT,
      axis_label_text_color: FAINT,
      axis_label_text_font: FONT,
      axis_label_text_font_style: "normal",
    });
  }
  for (const grid of [...plot.xgrids, ...plot.ygrids]) grid.grid_line_color = "#eef1f4";
  return plot;
}

function rangeOf(start, end, options = {}) {
  const bounds = [Math.min(start, end), Math.max(start, end)];
  return new Bokeh.Range1d({ start, end, bounds, ...options });
}

// Bokeh takes a button that is held still for 0.3 s for a long press, and then ignores the drag.
const { UIGestures } = Bokeh.require("core/ui_gestures");
UIGestures.press_threshold = 60_000;
UIGestures.doubletap_threshold = 600;

/** Dragging zooms to a box, the wheel zooms with Ctrl, and a double click goes back. */
function addZoom(plot, { box, wheel }) {
  const boxZoom = new Bokeh.BoxZoomTool({ dimensions: box });
  const wheelZoom = new Bokeh.WheelZoomTool({
    dimensions: wheel,
    modifiers: { ctrl: true },
    maintain_focus: false,
    speed: 1 / 250,
  });
  plot.add_tools(boxZoom, wheelZoom);
  plot.toolbar.setv({ active_drag: boxZoom, active_scroll: wheelZoom });
  plot.on_event("doubletap", () => [plot.x_range, plot.y_range].forEach(showAll));
  return boxZoom;
}

function showAll(range) {
  const [low, high] = range.bounds;
  range.setv(range.start < range.end ? { start: low, end: high } : { start: high, end: low });
}

/** The one axis of time that the timeline and the usage share. */
class TimeAxis {
  constructor(clock) {
    this.clock = clock;
    this.range = rangeOf(clock.start, clock.end, { min_interval: 100 * clock.tick });
    this.dragTools = [];
  }

  get length() {
    return this.range.end - this.range.start;
  }

  seconds(ticks) {
    return this.clock.start + ticks * this.clock.tick;
  }

  /** With a margin, which is a share of its length. */
  show(start, end, margin = 0) {
    const { clock } = this;
    const wanted = (end - start) * (1 + 2 * margin);
    const length = clamp(wanted, this.range.min_interval, clock.end - clock.start);
    const from = clamp((start + end - length) / 2, clock.start, clock.end - length);
    this.range.setv({ start: from, end: from + length });
  }

  /** The slice of that width that holds a time. Slices keep their places as the view pans. */
  sliceAt(time, width) {
    const start = this.clock.start + Math.floor((time - this.clock.start) / width) * width;
    return [start, Math.min(start + width, this.clock.end)];
  }

  /** Those that cover a range. The run may end within the last, and fill only a part of it. */
  slices(width, range = this.range) {
    const [start] = this.sliceAt(range.start, width);
    const count = Math.max(1, Math.ceil((range.end - start) / width - 1e-6));
    return {
      start,
      width,
      count,
      lastPart: Math.min(1, (this.clock.end - start) / width - count + 1),
    };
  }

  newPlot(options, box = "width") {
    const plot = newPlot({ x_range: this.range, ...options });
    plot.xaxes[0].ticker.desired_num_ticks = 8;
    labelWith(plot.xaxes[0], (time, all) =>
      moment(time, all[1] - all[0], Math.max(-all[0], all.at(-1))),
    );
    const zoom = addZoom(plot, { box, wheel: "width" });
    const pan = new Bokeh.PanTool({ dimensions: box === "width" ? "width" : "both" });
    plot.add_tools(pan);
    this.dragTools.push({ zoom, pan });
    return plot;
  }

  dragTo(action) {
    for (const tools of this.dragTools) tools[action].active = true;
  }
}

const placed = []; // plots that share an axis must be shown together

/** `draw` is called once the plot has a width, and again when that or its view has changed. */
function put(plot, place, draw = () => {}) {
  let isDue = false;
  const redraw = async () => {
    if (isDue) return;
    isDue = true;
    await nextFrame();
    isDue = false;
    if (widthOf(plot)) draw();
  };
  const changing = [plot.x_range, plot.y_range, plot.properties.inner_width];
  for (const { change } of changing) change.connect(redraw);
  placed.push({ plot, place: typeof place === "string" ? document.querySelector(place) : place });
  return redraw;
}

async function showPlots() {
  const plots = new Bokeh.Document();
  for (const { plot } of placed) plots.add_root(plot);
  const places = placed.map(({ place }) => place);
  await Bokeh.embed.add_document_standalone(plots, document.body, places);
  // One frame is for our drawing, and the next for Bokeh's.
  do await nextFrame();
  while (!placed.every(({ plot }) => widthOf(plot)));
  await nextFrame();
}

function nextFrame() {
  return new Promise(requestAnimationFrame);
}

/** In pixels, and 0 until it is laid out. */
function widthOf(plot) {
  return plot.properties.inner_width.is_unset ? 0 : plot.inner_width;
}

/** `describe` gives lines for a point, or nothing. The first is a heading; each is some nodes. */
function onHover(plot, describe) {
  const tooltip = document.getElementById("tooltip");
  const isIn = (value, range) => value >= range.min && value <= range.max;
  plot.on_event("mousemove", ({ x, y }) => {
    const lines = isIn(x, plot.x_range) && isIn(y, plot.y_range) ? describe(x, y) : null;
    tooltip.hidden = !lines?.length;
    tooltip.replaceChildren(...(lines ?? []).map((line) => element("div", "", ...[line].flat())));
  });
  for (const event of ["mouseleave", "panstart"])
    plot.on_event(event, () => (tooltip.hidden = true));
}

/** Beside the pointer, on the side that has more room. */
function placeTooltip({ clientX, clientY }) {
  const shift = (at, size) => (at < size * 0.62 ? "14px" : "calc(-100% - 14px)");
  Object.assign(document.getElementById("tooltip").style, {
    left: `${clientX}px`,
    top: `${clientY}px`,
    translate: `${shift(clientX, innerWidth)} ${shift(clientY, innerHeight)}`,
  });
}

/** A glyph whose columns are the named properties. The result sets them, from rows. */
function addMarks(plot, glyph, names, style) {
  const data = (rows) =>
    Object.fromEntries(names.map((name, i) => [name, rows.map((row) => row[i])]));
  const source = new Bokeh.ColumnDataSource({ data: data([]) });
  const fields = Object.fromEntries(names.map((field) => [field, { field }]));
  plot[glyph]({ source, ...fields, ...style });
  return (rows) => (source.data = data(rows));
}

/** The result draws RGBA bytes, or none, over a box of a plot whose rows run downwards. */
function addPicture(plot) {
  const set = addMarks(plot, "image_rgba", ["image", "x", "y", "dw", "dh"]);
  const { ndarray } = Bokeh.require("core/util/ndarray");
  return (bytes, columns, ...box) => {
    if (!bytes) return set([]);
    const shape = [bytes.length / 4 / columns, columns];
    set([[ndarray(bytes.buffer, { dtype: "uint32", shape }), ...box]]);
  };
}

function rgb(colour) {
  return [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
}
