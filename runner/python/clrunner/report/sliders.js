for (const slider of document.querySelectorAll(".pictures input")) {
  const pictures = slider.parentNode.querySelectorAll("img");
  const show = () => {
    pictures.forEach((picture, index) => (picture.hidden = index != slider.value));
    slider.parentNode.querySelector("output").textContent = pictures[slider.value].alt;
  };
  slider.addEventListener("input", show);
  window.addEventListener("pageshow", show); // a browser may restore the slider's place
}
