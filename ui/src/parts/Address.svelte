<!-- An address or a path on one line. A long one loses its start, since its end is what tells it apart. -->
<script lang="ts">
  const { text }: { text: string } = $props();
</script>

<span class="clip" title={text}><bdi dir="ltr">{text}</bdi></span>

<style>
  span {
    direction: rtl;
    text-align: left;
  }
</style>
