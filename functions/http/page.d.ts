declare module '*.html' {
  const page: { html: string; scriptHash: string; styleHash: string };
  export default page;
}
