document.addEventListener("click", (event) => {
  const { shelf, card } = event.target.dataset;
  if (shelf) document.getElementById(shelf).querySelectorAll(".card")[card].querySelector("button")?.click();
});
