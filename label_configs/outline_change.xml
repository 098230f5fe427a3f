<View className="change">
  <Style>
    .change { --side: max(400px, min(100vh - 230px, 100vw - 460px)); }
    .change:has(.assist) { --side: max(400px, min(100vh - 295px, 100vw - 460px)); } /* Its controls take two rows. */
    .change.several { --side: max(400px, min(100vh - 270px, 100vw - 460px)); }
    .change.alone .caption::before { content: none; }
    .change .task-css, .change .unassisted { display: none; }
    .change .controls { display: flex; flex-wrap: wrap; align-items: center; gap: 0 20px; }
    .change .tool { display: flex; align-items: center; gap: 6px; }
    .change .brush::before { content: "Brush"; }
    .change .polygon::before { content: "Polygon"; }
    .change .caption { font-weight: 600; margin-bottom: 4px; }
    .change .caption::before { content: "After"; }
    .change .caption { display: flex; min-height: 24px; }
    .change.several .selected::before { content: "Press Esc before another class, or it recolours this object."; color: #c2410c; margin-left: 12px; }
    .change .caption::after { color: #c2410c; margin-left: 12px; }

    /* The editor keeps a clipped img under its canvases that follows zoom and pan. The flip swaps that img and uncovers it. */
    .change .caption { background: var(--before) 0 0 / 0 no-repeat; } /* Fetches it ahead of the first flip. */
    .change:has(.flip input:checked) .caption::before { content: "Before"; }
    .change:has(.flip input:checked) .picture img[alt="image"] { content: var(--before); clip: auto !important; image-rendering: pixelated; }
    .change:has(.flip input:checked) .picture .konvajs-content canvas:first-child { opacity: 0; }

    /* A verdict outranks the drawing, so the drawing must not look as if it counted. */
    .change:has(.verdict input:checked) .picture .konvajs-content canvas:not(:first-child) { opacity: 0 !important; }
    .change:has(.verdict input:checked) .caption::after { content: "Drawing is set aside. Press the same key to get it back."; }
  </Style>
  <View className="task-css"><HyperText name="css" value="$css" inline="true"/></View>
  <View className="controls">
    <View className="tool brush">
      <BrushLabels name="brush" toName="after" smart="false">
        <Label value="Changed" background="#ff00ff" hotkey="1"/>
      </BrushLabels>
    </View>
    <View className="tool polygon">
      <PolygonLabels name="polygon" toName="after" strokeWidth="2" smart="false">
        <Label value="Changed" background="#ff00ff" hotkey="2"/>
      </PolygonLabels>
    </View>
    <View className="assist">
      <View className="tool">
        <KeyPointLabels name="click" toName="after" smart="true" smartOnly="true">
          <Label value="Click after" background="#00c8ff" hotkey="3"/>
          <Label value="Click before" background="#ffb400" hotkey="4"/>
        </KeyPointLabels>
        <RectangleLabels name="box" toName="after" smart="true" smartOnly="true" canRotate="false">
          <Label value="Box" background="#00c8ff" hotkey="5"/>
        </RectangleLabels>
      </View>
    </View>
    <View className="verdict">
      <Choices name="verdict" toName="after" choice="single" showInline="true">
        <Choice value="No change" hotkey="n"/>
        <Choice value="Cannot tell" hotkey="x"/>
      </Choices>
    </View>
    <View className="flip">
      <Choices name="flip" toName="after" choice="multiple" showInline="true">
        <Choice value="Show before" hotkey="q"/>
      </Choices>
    </View>
  </View>
  <View className="caption"><View className="selected" visibleWhen="region-selected"></View></View>
  <View className="picture">
    <Image name="after" value="$after" width="var(--side)" maxWidth="var(--side)" smoothing="false" zoom="true" zoomControl="true" crossOrigin="anonymous"/>
  </View>
</View>
