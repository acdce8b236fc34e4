const slider = document.getElementById("time");
if (slider) {
  const times = JSON.parse(slider.dataset.times);
  const markers = [...document.querySelectorAll(".marker")].map((dot) => [dot, JSON.parse(dot.dataset.track)]);
  const move = () => {
    document.getElementById("now").value = times[slider.value];
    for (const [dot, track] of markers) {
      [dot.style.left, dot.style.top] = track[slider.value].map((percent) => percent + "%");
    }
  };
  slider.addEventListener("input", move);
  move();
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((table) => (table.open = true)));
