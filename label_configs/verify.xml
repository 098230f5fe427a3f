<View className="verify">
  <Style>
    .verify { --side: max(400px, min(200vh - 620px, 100vw - 400px)); }
    .verify .task-css, .verify .lsf-toolbar { display: none; }
    .verify .ask { border-left: 4px solid transparent; margin-left: -12px; padding-left: 8px; }
    .verify .pile { max-width: 420px; margin-top: 8px; }
    .verify .pile::before { content: "Change pile"; }
  </Style>
  <View className="task-css"><HyperText name="css" value="$css" inline="true"/></View>
  <View className="ask"><Header value="$ask" size="4"/></View>
  <View className="answers">
    <Choices name="answer" toName="chip" choice="single-radio" showInline="true" required="true" requiredMessage="Press 1, 2 or 3 first.">
      <Choice value="Yes" hotkey="1"/>
      <Choice value="No" hotkey="2"/>
      <Choice value="Maybe" hotkey="3"/>
    </Choices>
  </View>
  <View className="picture">
    <Image name="chip" value="$chip" width="var(--side)" maxWidth="var(--side)" crossOrigin="anonymous"/>
  </View>
  <Header value="$where" size="5"/>
  <View className="pile">
    <Choices name="pile" toName="chip" value="$piles" layout="select"/>
  </View>
</View>
