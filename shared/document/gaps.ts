/** The key with which `garboard import` marks a value that it could not work out. No document is valid with one. */
export const GAP = '$terraform';
