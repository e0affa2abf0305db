/** DOM helpers. Text is only ever inserted as text. */

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

export const cloneTemplate = (id) => document.getElementById(id).content.cloneNode(true);

/** Leaves equal text untouched, so that a screen reader does not announce it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

/** Show each slider's value in the output element of its label. */
export function displaySliderValues(form) {
  for (const slider of form.querySelectorAll("[type=range]")) {
    const displayValue = () => {
      const text = formatPercent(slider.valueAsNumber);
      slider.closest("label").querySelector("output").value = slider.ariaValueText = text;
    };
    slider.addEventListener("input", displayValue);
    displayValue();
  }
}
