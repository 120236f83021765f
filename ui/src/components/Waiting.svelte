<script lang="ts">
  import LoaderCircle from 'lucide-static/icons/loader-circle.svg';

  let { text = 'Loading…' }: { text?: string } = $props();
</script>

<p class="waiting inline muted" role="status"><LoaderCircle />{text}</p>

<style>
  @media (prefers-reduced-motion: no-preference) {
    .waiting :global(svg) {
      animation: turn 1s steps(12) infinite;
    }
  }

  @keyframes turn {
    to {
      rotate: 1turn;
    }
  }
</style>
