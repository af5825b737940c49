// The ranks over time: their calls, their messages, and the critical path.

// The first colour is kept for computation, as a replay's traces and SimGrid's own call it.
const COMPUTATIONS = ["compute", "computing"];
const CALL_COLOURS = [
  "#8fbfe0",
  "#f2a65a",
  "#b597d1",
  "#7cc6a4",
  "#e88a8a",
  "#e6d267",
  "#c49a7c",
  "#eeb4d7",
  "#5aa9b3",
];
const PATH_COLOURS = ["#2f7ab8", "#1a9a74", "#e08a1e", "#8c959f"]; // as in page.css
const MOST_ARROWS = 300;
const MOST_CORNERS = 600; // of the path's line
const MOST_INSTANTS = 6; // in a tooltip
const SEVERAL = -2; // peers

class Timeline {
  constructor(data, time) {
    Object.assign(this, { time, lanes: data.lanes, hosts: data.hosts, files: data.files });
    const count = this.lanes.length;
    const computes = (name) => COMPUTATIONS.includes(data.calls.names[name]);
    const order = data.calls.longestFirst.sort((one, other) => computes(other) - computes(one));
    const palette = CALL_COLOURS.slice(computes(order[0]) ? 0 : 1);
    this.calls = new Spans(data.calls, count, time, order, palette);
    this.lines = data.calls.lineStep && runningSums(data.calls.lineStep);
    this.path = data.path && new Spans(data.path, count, time, [0, 1, 2, 3], PATH_COLOURS);
    this.messages = data.messages;
    this.height = clamp(22 * count, 40 * Math.min(count, 4), 512); // pixels
    this.arrows = [];
  }

  put() {
    const rows = rangeOf(this.lanes.length - 0.5, -0.5, { min_interval: 1 });
    const plot = this.time.newPlot({ y_range: rows, frame_height: this.height }, "auto");
    Object.assign(this, { plot, rows });
    nameRows(plot.yaxes[0], this.lanes, this.height / 20);
    plot.ygrids[0].visible = false;
    const segment = ["x0", "y0", "x1", "y1"];
    this.paintCalls = addPicture(plot);
    this.setBorders = addMarks(plot, "segment", segment, { color: "white" });
    this.setLabels = addMarks(plot, "text", ["x", "y", "text"], {
      text_font: FONT,
      text_font_size: "11px",
      text_color: INK,
      text_baseline: "middle",
      x_offset: 4,
    });
    this.setShafts = addMarks(plot, "segment", segment, { color: "#39424e", alpha: 0.7 });
    this.setHeads = addMarks(plot, "scatter", ["x", "y", "angle"], {
      marker: "triangle",
      size: 6,
      color: "#39424e",
      line_color: null,
    });
    this.paintPath = addPicture(plot);
    this.setPathLine = addMarks(plot, "line", ["x", "y"], { color: "black", line_width: 2.5 });
    onHover(plot, (x, y) => [...this.describeLane(x, Math.round(y)), ...this.describeArrow(x, y)]);

    legend(document.getElementById("calls-legend"), this.calls.legend);
    this.putOverview();
    if (this.path) this.putPathParts();
    const redraw = put(plot, "#timeline", () => this.draw());
    for (const box of document.querySelectorAll(".controls [type=checkbox]")) box.onchange = redraw;
  }

  get view() {
    const { start, end } = this.time.range;
    const firstLane = Math.max(0, Math.round(this.rows.min + 1e-9));
    const endLane = Math.min(this.lanes.length, Math.round(this.rows.max - 1e-9) + 1);
    return { firstLane, endLane, start, end };
  }

  /** The seconds in a pixel. */
  get pixel() {
    return this.time.length / widthOf(this.plot);
  }

  get laneHeight() {
    return this.height / (this.rows.max - this.rows.min);
  }

  /** Those, if any, with enough around them to fill the plot. Otherwise all. */
  showLanes(lanes = []) {
    if (!lanes.length) return showAll(this.rows);
    const [first, last] = [Math.min(...lanes), Math.max(...lanes)];
    const count = Math.min(Math.max(last - first + 3, 24), this.lanes.length);
    const top = clamp(Math.round((first + last - count) / 2), 0, this.lanes.length - count);
    this.rows.setv({ start: top + count - 0.5, end: top - 0.5 });
  }

  allLanes(start, end) {
    return { firstLane: 0, endLane: this.lanes.length, start, end };
  }

  draw() {
    const { view, pixel, laneHeight, calls } = this;
    this.slice = calls.sliceFor(view, pixel);
    const lanesARow = Math.ceil(1 / laneHeight);
    const height = this.slice && laneHeight >= 5 ? Math.round(laneHeight) : 1;
    this.paint(this.paintCalls, calls, this.slice || pixel, (rows) =>
      stackedPicture(rows, calls.colours, height, lanesARow),
    );
    this.drawOutlines();
    const onPath = this.path && this.drawPath();
    const summed = `Each rank shows the share of each call in slices of ${rounded(this.slice, "s", 3)}.`;
    const further = calls.slice ? "" : " Zoom in for single calls and messages.";
    const onMessages = this.drawMessages();
    document.getElementById("detail").textContent = this.slice
      ? summed + further
      : `Each call is drawn in its place. ${onMessages}`;
    if (onPath) document.getElementById("detail").append(` ${onPath}`);
  }

  /** Lanes that share a row of pixels are taken together. */
  paint(setPicture, spans, width, pictureOf) {
    const { firstLane, endLane } = this.view;
    const slices = this.time.slices(width);
    const lanesARow = Math.ceil(1 / this.laneHeight);
    const rows = [];
    for (let lane = firstLane; lane < endLane; lane += lanesARow) {
      rows.push(spans.shares(lane, Math.min(lane + lanesARow, endLane), slices));
    }
    const box = [slices.start, firstLane - 0.5, slices.count * width, rows.length * lanesARow];
    setPicture(pictureOf(rows), slices.count, ...box);
  }

  /** Lines between the lanes and between the calls, and the calls' names, where there is room. */
  drawOutlines() {
    const { view, pixel, laneHeight, calls } = this;
    const [borders, labels] = [[], []];
    for (let lane = view.firstLane; laneHeight >= 5 && lane < view.endLane; lane++) {
      borders.push([view.start, lane + 0.5, view.end, lane + 0.5]);
    }
    for (const i of !this.slice && laneHeight >= 5 ? calls.within(view) : []) {
      const [lane, start, name] = [calls.lane[i], calls.start[i], calls.names[calls.name[i]]];
      const pixels = calls.timeIn(i, view) / pixel;
      if (pixels > 6 && start > view.start) borders.push([start, lane - 0.5, start, lane + 0.5]);
      if (laneHeight >= 14 && pixels > 7 * name.length + 16) {
        // Above the path's line, if there is room.
        labels.push([Math.max(start, view.start), lane - (laneHeight >= 30 ? 0.25 : 0), name]);
      }
    }
    this.setBorders(borders);
    this.setLabels(labels);
  }

  /** One line, if it can be followed. Otherwise each rank is marked where the path is on it, as the result says. */
  drawPath() {
    const { path, view } = this;
    const isWanted = document.getElementById("with-path").checked;
    const spans = isWanted ? path.within(this.allLanes(view.start, view.end)) : [];
    const corners = [];
    if (!path.slice && !this.slice) {
      spans.sort(
        (one, other) => path.start[one] - path.start[other] || path.end[one] - path.end[other],
      );
      for (const i of spans) {
        const [from, to] = [path.lane[i] + path.startAway[i], path.lane[i] + path.endAway[i]];
        // The line runs on, along its lane.
        if (from === to && corners.at(-1)?.[1] === to && corners.at(-2)?.[1] === to) corners.pop();
        else corners.push([path.start[i], from]);
        corners.push([path.end[i], to]);
      }
    }
    const isALine = !isWanted || (corners.length > 0 && corners.length <= MOST_CORNERS);
    this.setPathLine(isALine ? corners : []);
    this.paintPath(null);
    if (isALine) return "";
    const width = Math.max(2 * this.slice, path.slice, 2 * this.pixel);
    const height = Math.max(1, Math.round(this.laneHeight));
    this.paint(this.paintPath, path, width, (rows) =>
      markPicture(rows, path.colours.length, height),
    );
    return "The darker a mark, the more of the critical path is there.";
  }

  message(i) {
    const { source, toLane, sent, length, bytes } = this.messages;
    const [start, end] = [sent[i], sent[i] + length[i]].map((ticks) => this.time.seconds(ticks));
    return { from: source[i], to: source[i] + toLane[i], start, end, bytes: bytes[i] };
  }

  /** Gives a sentence on what it drew. */
  drawMessages() {
    const { view, pixel, laneHeight, messages } = this;
    const isWanted = !this.slice && document.getElementById("with-messages")?.checked;
    const isSeen = (lane) => lane >= view.firstLane && lane < view.endLane;
    const { clock } = this.time;
    const [first, last] = [view.start, view.end].map((time) => (time - clock.start) / clock.tick);
    const seen = [];
    for (let i = 0; isWanted && i < messages.sent.length; i++) {
      if (messages.sent[i] > last || messages.sent[i] + messages.length[i] < first) continue;
      if (isSeen(messages.source[i]) || isSeen(messages.source[i] + messages.toLane[i]))
        seen.push(i);
    }
    this.arrows = seen.length <= MOST_ARROWS ? seen.map((i) => this.message(i)) : [];
    this.setShafts(this.arrows.map(({ from, to, start, end }) => [start, from, end, to]));
    this.setHeads(
      this.arrows.map(({ from, to, start, end }) => {
        const angle = Math.atan2((from - to) * laneHeight, (end - start) / pixel) - Math.PI / 2;
        return [end, to, angle];
      }),
    );
    if (!seen.length) return "";
    return this.arrows.length
      ? `Arrows show ${counted(seen.length, "message")}, from the send to the arrival.`
      : `Zoom in to tell the ${counted(seen.length, "message")} apart.`;
  }

  period(start, end) {
    const length = Math.round((end - start) / this.time.clock.tick) * this.time.clock.tick;
    return `${rounded(length, "s")}, from ${moment(start, length)} to ${moment(end, length)}`;
  }

  describeArrow(x, y) {
    const { pixel, laneHeight } = this;
    const pixelsFrom = ({ from, to, start, end }) => {
      const [dx, dy] = [(end - start) / pixel, (to - from) * laneHeight];
      const [px, py] = [(x - start) / pixel, (y - from) * laneHeight];
      const along = clamp((px * dx + py * dy) / (dx * dx + dy * dy) || 0, 0, 1);
      return Math.hypot(px - along * dx, py - along * dy);
    };
    const near = this.arrows.filter((arrow) => pixelsFrom(arrow) < 3);
    const [arrow] = near.sort((one, other) => pixelsFrom(one) - pixelsFrom(other));
    if (!arrow) return [];
    return [
      element("b", "", `message from ${this.lanes[arrow.from]} to ${this.lanes[arrow.to]}`),
      this.period(arrow.start, arrow.end),
      ...(Number.isNaN(arrow.bytes) ? [] : [rounded(arrow.bytes, "B")]),
    ];
  }

  describeLane(x, lane) {
    if (!(lane in this.lanes)) return [];
    const { calls } = this;
    const rank = this.lanes[lane] + (this.hosts[lane] ? `, on ${this.hosts[lane]}` : "");
    const around = (start, end) => ({ firstLane: lane, endLane: lane + 1, start, end });
    if (this.slice) {
      const [start, end] = this.time.sliceAt(x, this.slice);
      return [rank, this.period(start, end), ...calls.summary(around(start, end), 1)];
    }
    const i = calls.within(around(x, x)).find((i) => calls.end[i] > calls.start[i]);
    if (i === undefined) return [rank, "(no state)"];

    // Calls such as isend often take no time, and have no bar to point at.
    const isInstant = (j) => calls.lane[j] === lane && calls.end[j] === calls.start[j];
    let first = i;
    while (isInstant(first - 1)) first--;
    const instants = Array.from(
      { length: Math.min(i - first, MOST_INSTANTS) },
      (_, n) => first + n,
    );
    const more = i - first - instants.length;
    const brief = (j) => [
      `line ${this.lines[j]}: ${calls.names[calls.name[j]]}`,
      ...this.exchange(j),
    ];
    const faint = (text) => element("span", "note", text);
    return [
      [swatch(calls.colourOf(calls.name[i])), `${calls.names[calls.name[i]]} in ${rank}`],
      this.period(calls.start[i], calls.end[i]),
      ...this.exchange(i),
      `${this.files[lane]}, line ${this.lines[i]}`,
      ...(instants.length ? [faint("Just before, in no time:")] : []),
      ...instants.map((j) => faint(brief(j).join(", "))),
      ...(more ? [faint(`and ${more} more`)] : []),
    ];
  }

  /** What a call sends and receives, if anything. */
  exchange(i) {
    const { peer, sent, received } = this.calls;
    if (!peer || peer[i] === -1) return [];
    const other = peer[i] === SEVERAL ? "several ranks" : this.lanes[peer[i]];
    const [out, back] = [sent[i], received[i]].map((bytes) => bytes >= 0 && rounded(bytes, "B"));
    if (out && back) return [`${out} out and ${back} in, with ${other}`];
    return [out ? `${out} to ${other}` : `${back} from ${other}`];
  }

  /** All the lanes as one, `height` pixels high. `whole` is how many of them are busy at once. */
  addStrip(plot, spans, label, height, whole) {
    nameRows(plot.yaxes[0], [label], 1);
    plot.xaxes[0].visible = plot.ygrids[0].visible = false;
    const paint = addPicture(plot);
    let width;
    onHover(plot, (x) => {
      const [start, end] = this.time.sliceAt(x, width);
      return [label, this.period(start, end), ...spans.summary(this.allLanes(start, end), whole)];
    });
    return () => {
      const { start, end } = plot.x_range;
      const pixel = (end - start) / widthOf(plot);
      width = spans.sliceFor(this.allLanes(start, end), pixel) || pixel;
      const slices = this.time.slices(width, plot.x_range);
      const rows = [spans.shares(0, this.lanes.length, slices)];
      const picture = stackedPicture(rows, spans.colours, height, whole);
      paint(picture, slices.count, slices.start, -0.5, slices.count * width, 1);
    };
  }

  /** The whole run, with the view as a window that can be dragged. */
  putOverview() {
    const { start, end } = this.time.clock;
    const plot = newPlot({
      x_range: rangeOf(start, end),
      y_range: rangeOf(0.5, -0.5),
      frame_height: 40,
    });
    const draw = this.addStrip(plot, this.calls, "whole run", 40, this.lanes.length);
    const window = new Bokeh.RangeTool({ x_range: this.time.range });
    window.overlay.setv({
      fill_color: "#57606a",
      fill_alpha: 0.08,
      line_color: INK,
      line_alpha: 1,
    });
    window.overlay.setv({ line_width: 1.5, line_dash: [] });
    plot.add_tools(window);
    put(plot, "#overview", draw);
  }

  putPathParts() {
    const key = document.getElementById("calls-legend");
    key.append(element("span", "note parts", "critical path:"));
    legend(key, this.path.legend);
    const plot = this.time.newPlot({ y_range: rangeOf(0.5, -0.5), frame_height: 24 });
    put(plot, "#path-parts", this.addStrip(plot, this.path, "critical path", 24, 1));
  }
}
