export { default as Anser } from "anser";
