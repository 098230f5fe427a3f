<View>
  <Style>
    .choose.of-1 { --side: max(240px, min(100vh - 260px, 100vw - 460px)); }
    .choose.of-2 { --side: max(200px, min(100vh - 300px, 50vw - 230px)); }
    .choose.series { --side: max(400px, min(140vh - 420px, 100vw - 400px)); }
    .choose .pictures { display: flex; flex-wrap: wrap; gap: 12px; }
    .choose .picture { width: var(--side); }
    .choose .lsf-toolbar { display: none; }
  </Style>
  <Header size="4"/>
  <Choices name="answer" choice="single-radio" showInline="true" required="true" requiredMessage="Press the key beside your answer."/>
  <View className="pictures"/>
</View>
