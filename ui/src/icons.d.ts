// `vite.config.ts` compiles these.
declare module 'lucide-static/icons/*.svg' {
  const icon: import('svelte').Component;
  export default icon;
}
