// Light to import: the certificate libraries load when a certificate is first made.
export { issueAdmin } from './admin';
export { completeCertificateAuthorities } from './authorities';
export { renderKubeconfig } from './kubeconfig';
export { TLS_FILE_PATHS, type TlsFiles } from './tls-files';
export { caHash, generatePassword, passwordOf, secureToken } from './tokens';
