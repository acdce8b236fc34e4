const all = (selector) => [...document.querySelectorAll(selector)];
const percent = (share) => `${100 * share}%`;

// On a phone, each panel of a figure is a window on a copy of the whole picture.
for (const figure of all("figure")) {
  const picture = figure.querySelector(".picture");
  const [across, down] = ["width", "height"].map((side) => picture.querySelector("img").getAttribute(side));
  for (const [left, top, width, height] of JSON.parse(figure.dataset.pieces)) {
    const piece = document.createElement("div");
    piece.className = "piece";
    piece.style.width = `${width * across}px`;
    piece.style.aspectRatio = (width * across) / (height * down);
    piece.ariaHidden = figure.querySelector(".piece") !== null;
    const copy = piece.appendChild(picture.cloneNode(true));
    Object.assign(copy.style, { left: percent(-left / width), top: percent(-top / height), width: percent(1 / width) });
    figure.querySelector("figcaption").before(piece);
  }
}

const slider = document.getElementById("time");
if (slider) {
  const times = JSON.parse(slider.dataset.times);
  const markers = all(".marker").map((dot) => [dot, JSON.parse(dot.dataset.track)]);
  const move = () => {
    document.getElementById("now").textContent = times[slider.value];
    slider.setAttribute("aria-valuetext", `${slider.dataset.unit} ${times[slider.value]}`);
    for (const [dot, track] of markers) {
      [dot.style.left, dot.style.top] = track[slider.value].map((place) => `${place}%`);
    }
  };
  slider.addEventListener("input", move);
  addEventListener("pageshow", move); // after Back, a browser may put the slider where it was, with no input event
  move();
}

// A figure's download is the picture that is shown, and a table's is unpacked from its link.
const decoded = (base64) => new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
for (const link of all("figure a[download]")) {
  const svg = decoded(link.closest("figure").querySelector("img").src.split(",")[1]);
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
}
all("a[data-gzip]").forEach(async (link) => {
  const unpacked = decoded(link.dataset.gzip).stream().pipeThrough(new DecompressionStream("gzip"));
  link.href = URL.createObjectURL(await new Response(unpacked).blob());
});

addEventListener("beforeprint", () => all("details").forEach((table) => (table.open = true)));
