<!-- A task that starts the folder watcher with Windows, and again within a minute if it ends. -->
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>SpectraWatch folder watcher</Description>
  </RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Repetition>
        <Interval>PT1M</Interval>
      </Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
    <BootTrigger />
  </Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <!-- Windows otherwise ends a task after three days. -->
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions>
    <!-- Give your own folder, broker, topic and login. Name a share by its UNC path, not by a drive letter. -->
    <Exec>
      <Command>C:\SpectraWatch\Scripts\spectrawatch.exe</Command>
      <Arguments>watch C:\Scans --broker mqtt://127.0.0.1:1883 --topic plant/fermenter/ftir --username instrument --password-file C:\SpectraWatch\password --state-dir C:\SpectraWatch\state</Arguments>
    </Exec>
  </Actions>
</Task>
