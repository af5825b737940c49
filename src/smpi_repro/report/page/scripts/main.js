// Draws each chart that the page has data for. The body's `data-state` tells when that is done.

function connectControls(time, timeline) {
  const { range, clock } = time;
  const actions = {
    in: () => time.show(range.start, range.end, -0.3),
    out: () => time.show(range.start, range.end, 0.75),
    all: () => {
      time.show(clock.start, clock.end);
      timeline?.showLanes();
    },
    span: ({ dataset }) => {
      time.show(Number(dataset.start), Number(dataset.end), 0.5);
      const ranks = JSON.parse(dataset.ranks);
      timeline?.showLanes(ranks);
      if (ranks.length) document.getElementById("ranks").scrollIntoView();
    },
  };
  for (const button of document.querySelectorAll("[data-zoom]")) {
    button.onclick = () => actions[button.dataset.zoom](button);
  }
  for (const radio of document.querySelectorAll("[name=drag]")) {
    radio.onchange = () => time.dragTo(radio.value);
  }
}

async function main() {
  const data = await unpacked(JSON.parse(document.getElementById("data").textContent));
  const each = (selector, charts, put) =>
    document.querySelectorAll(selector).forEach((place, n) => put(charts[n], place));

  document.addEventListener("pointermove", placeTooltip);
  each(".scaling", data.scaling, putScaling);
  if (data.clock) {
    const time = new TimeAxis(data.clock);
    const timeline = data.timeline && new Timeline(data.timeline, time);
    timeline?.put();
    if (data.usage) putUsage(data.usage, time);
    if (data.heat) putHeatMap(data.heat, time);
    connectControls(time, timeline);
  }
  if (data.traffic) putTraffic(data.traffic);
  each(".histogram", data.histograms, putHistogram);
  await showPlots();
}

main().then(
  () => (document.body.dataset.state = "drawn"),
  (error) => {
    document.body.dataset.state = "failed";
    document.body.prepend(element("p", "warning", `This browser cannot draw the charts: ${error}`));
    throw error;
  },
);
