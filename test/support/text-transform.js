// Lets jest import a file as text, as the build does.
export default { process: (text) => ({ code: `module.exports = ${JSON.stringify(text)};` }) };
