/** Any number of so many digits comes back from a double as it was. */
export const EXACT_DIGITS = 15;
/** So many digits, and the power of ten that divides them, are exact doubles. So their quotient rounds right. */
export const POWERS_OF_TEN: readonly number[] = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) =>
  Number(`1e${power}`),
);
