<!-- An address or a path on one line. A long one loses its start, since its end is what tells it apart. -->
<script lang="ts">
  const { text }: { text: string } = $props();
</script>

<span class="clip" title={text}>{text}</span>

<style>
  span {
    direction: rtl;
    text-align: left;
  }
  /* Left-to-right marks keep a closing bracket or a leading slash in its place. */
  span::before,
  span::after {
    content: '\200e';
  }
</style>
