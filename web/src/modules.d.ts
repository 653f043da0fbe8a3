// The bundler takes these in.
declare module "*.txt" {
  const text: string;
  export default text;
}
declare module "*.css";
